#include "sandyd/remote/homes.h"

#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/folder_size.h"
#include "lib/base/remote_layout.h"
#include "lib/base/time.h"

namespace sandy {
namespace {

constexpr absl::Duration kLeastMeasureGap = absl::Seconds(1);
// So that a home with very many files cannot keep the measuring thread to itself.
constexpr int kRestPerMeasure = 20;
constexpr absl::Duration kLongestMeasureGap = absl::Seconds(3);

}  // namespace

std::string Homes::RootOf(uid_t uid) const { return absl::StrCat(folder_, "/", uid); }

bool Homes::Exists(uid_t uid) const { return access(RootOf(uid).c_str(), F_OK) == 0; }

absl::StatusOr<std::string> Homes::Make(uid_t uid) const {
  ASSIGN_OR_RETURN(const UniqueFd all, Open(folder_, O_PATH | O_DIRECTORY));
  ASSIGN_OR_RETURN(const UniqueFd root, MakeDirectories(all.get(), absl::StrCat(uid), 0700));
  RETURN_IF_ERROR(MakeDirectories(root.get(), remote::kHome, 0700).status());
  RETURN_IF_ERROR(Sys(fchownat(root.get(), remote::kHome, uid, uid, AT_SYMLINK_NOFOLLOW), "chown"));
  RETURN_IF_ERROR(Sys(chmod(RootOf(uid).c_str(), 0711), "chmod"));
  return absl::StrCat(RootOf(uid), "/", remote::kHome);
}

absl::Status Homes::CheckRoom(const policy::Caller& user, const v1::Limits& limits) {
  if (!user.sign_in()) return absl::OkStatus();
  const absl::MutexLock lock(&mutex_);
  Usage& usage = usage_[user.uid()];
  usage.is_wanted = true;
  if (usage.bytes <= limits.home_mb() * kMiB) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "your sessions' files take over ", limits.home_mb(), " MB, which is the grant's ",
      "limits.home_mb; delete some with sandy_delete, and try again a few seconds later"));
}

void Homes::Measure() {
  std::vector<uid_t> due;
  {
    const absl::MutexLock lock(&mutex_);
    for (auto& [uid, usage] : usage_) {
      if (absl::Now() >= usage.not_before && std::exchange(usage.is_wanted, false))
        due.push_back(uid);
    }
  }
  for (const uid_t uid : due) {
    const absl::Time start = absl::Now();
    // Root can look into any folder that is not too deep, and such a one counts as a full home.
    const uint64_t bytes = FolderBytes(RootOf(uid), /*unknown_bytes=*/kMiB * kMiB);
    const absl::MutexLock lock(&mutex_);
    usage_[uid].bytes = bytes;
    usage_[uid].not_before = After(
        std::clamp((absl::Now() - start) * kRestPerMeasure, kLeastMeasureGap, kLongestMeasureGap));
  }
}

}  // namespace sandy
