#include "sandyd/output_copies/stamps.h"

#include <absl/strings/str_cat.h>

#include "lib/base/limits.h"

namespace sandy {
namespace {

constexpr size_t kMaxRememberedFiles = 5 * kMaxCopyEntries;

}  // namespace

std::string CopyStamps::Of(const struct stat& info) const {
  if (S_ISDIR(info.st_mode)) return "folder";
  const timespec ctime = absl::ToTimespec(StampedCtime(info));
  return absl::StrCat(info.st_ino, ":", info.st_size, ":", ctime.tv_sec, ".", ctime.tv_nsec);
}

void CopyStamps::NoteOwnerChange(const struct stat& before, const struct stat& after) {
  const Ctimes ctimes = {absl::TimeFromTimespec(after.st_ctim), StampedCtime(before)};
  if (ctimes_.size() >= kMaxRememberedFiles) ctimes_.clear();
  ctimes_[after.st_ino] = ctimes;
}

absl::Time CopyStamps::StampedCtime(const struct stat& info) const {
  const absl::Time ctime = absl::TimeFromTimespec(info.st_ctim);
  const auto known = ctimes_.find(info.st_ino);
  return known != ctimes_.end() && known->second.actual == ctime ? known->second.stamped : ctime;
}

}  // namespace sandy
