#include "sandyd/runs/archive.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <iterator>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/trusted_path.h"

namespace sandy {
namespace {

constexpr int64_t kSessionlessRunsKept = 1000;
constexpr int64_t kRunsForgottenAtOnce = 500;  // Bounded, since a delete blocks the database.
constexpr int64_t kBytesForEachRun = 4 * kKiB;

using Kept = std::map<uid_t, int64_t>;

uint64_t Total(const Kept& kept) {
  uint64_t total = 0;
  for (const auto& [user, bytes] : kept) total += bytes;
  return total;
}

uid_t WhoKeepsMost(const Kept& kept) {
  return std::ranges::max_element(kept, {}, &Kept::value_type::second)->first;
}

}  // namespace

absl::Status RunArchive::Recover() {
  ASSIGN_OR_RETURN(const UniqueFd folder, OpenTrusted(folder_, /*create_mode=*/0700));
  ASSIGN_OR_RETURN(const std::vector<std::string> files, ListDirectory(folder.get()));
  ASSIGN_OR_RETURN(Store::RunIds known, store_.AllRunIds());
  std::ranges::sort(known);
  Store::RunIds orphans;
  std::ranges::set_difference(files, known, std::back_inserter(orphans));
  if (orphans.empty()) return absl::OkStatus();
  // The database may be an older copy, so these may be all that is left of their runs.
  const std::string aside = folder_ + ".unlisted";
  ASSIGN_OR_RETURN(const UniqueFd kept, OpenTrusted(aside, /*create_mode=*/0700));
  for (const std::string& name : orphans) {
    RETURN_IF_ERROR(
        Sys(renameat(folder.get(), name.c_str(), kept.get(), name.c_str()), "move to " + aside));
  }
  LogAs(Severity::kWarning,
        absl::StrCat("the database does not list ", orphans.size(), " of the runs in ", folder_,
                     "; what they printed is now in ", aside));
  return absl::OkStatus();
}

absl::StatusOr<UniqueFd> RunArchive::Create(const std::string& id) const {
  return Open(PathOf(id), O_RDWR | O_CREAT | O_EXCL | O_APPEND, 0600);
}

absl::StatusOr<UniqueFd> RunArchive::Read(const std::string& id) const {
  return Open(PathOf(id), O_RDONLY);
}

absl::Status RunArchive::Count(const v1::Run& run) {
  struct stat output = {};
  // Its session may have been deleted already.
  if (stat(PathOf(run.id()).c_str(), &output) < 0) return absl::OkStatus();
  return store_.NoteKept(
      run.id(), kBytesForEachRun + output.st_size + static_cast<int64_t>(run.ByteSizeLong()));
}

absl::Status RunArchive::Keep(uid_t owner, const v1::Run& run, const v1::Limits& limits) {
  RETURN_IF_ERROR(Count(run));
  if (run.session().empty()) {
    ASSIGN_OR_RETURN(const auto pruned, store_.PruneSessionless(owner, kSessionlessRunsKept));
    Remove(pruned);
  }
  return MakeRoom(owner, run.id(), limits);
}

absl::Status RunArchive::MakeRoom(uid_t owner, const std::string& spared,
                                  const v1::Limits& limits) {
  const uint64_t host_limit = policy_.Get()->proto().host().kept_mb() * kMiB;
  const absl::MutexLock lock(&mutex_);
  while (true) {
    ASSIGN_OR_RETURN(auto kept, store_.KeptBytes());
    uid_t giving_way = owner;
    if (std::cmp_less_equal(kept[owner], limits.kept_mb() * kMiB)) {
      if (Total(kept) <= host_limit) return absl::OkStatus();
      giving_way = WhoKeepsMost(kept);
    }
    ASSIGN_OR_RETURN(const auto pruned, store_.PruneOldest(giving_way, spared));
    if (pruned.empty()) return absl::OkStatus();
    Remove(pruned);
  }
}

absl::Status RunArchive::ForgetBefore(absl::Time time) {
  while (true) {
    ASSIGN_OR_RETURN(const auto pruned,
                     store_.PruneBefore(absl::ToUnixMillis(time), kRunsForgottenAtOnce));
    if (pruned.empty()) return absl::OkStatus();
    Remove(pruned);
  }
}

void RunArchive::Remove(const Store::RunIds& ids) const {
  for (const std::string& id : ids) unlink(PathOf(id).c_str());
}

}  // namespace sandy
