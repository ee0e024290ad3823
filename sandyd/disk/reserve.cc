#include "sandyd/disk/reserve.h"

#include <sys/statvfs.h>

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"

namespace sandy {
namespace {

using Use = DiskReserve::Use;

constexpr const char* kSpareName = "spare";
constexpr uint64_t kBytesForNewWork = 256 * kKiB;
constexpr uint64_t kFilesKeptFree = 128;

struct Space {
  // How much must be freed before `bytes` can be written.
  uint64_t Shortfall(Use use, uint64_t bytes) const {
    const uint64_t needed = reserve + (use == Use::kBulk ? Margin() : 0) + bytes;
    return needed - std::min(needed, free);
  }
  uint64_t Margin() const { return std::clamp<uint64_t>(reserve / 2, 1 * kMiB, 64 * kMiB); }
  uint64_t SpareBytes() const { return std::min<uint64_t>(Margin() / 2, 8 * kMiB); }

  uint64_t free;
  uint64_t free_files;
  uint64_t reserve;
};

absl::StatusOr<Space> Measure(int folder, const policy::LivePolicy& policy) {
  struct statvfs disk = {};
  RETURN_IF_ERROR(Sys(fstatvfs(folder, &disk), "measure the state folder's disk"));
  const uint64_t size = disk.f_blocks * disk.f_frsize;
  const uint64_t wanted = policy.Get()->proto().host().free_disk_mb() * kMiB;
  // A file system with no fixed size, or no fixed number of inodes, reports zero.
  return Space{.free = size == 0 ? UINT64_MAX : disk.f_bavail * disk.f_frsize,
               .free_files = disk.f_files == 0 ? UINT64_MAX : disk.f_favail,
               .reserve = wanted < size ? wanted : size / 2};
}

absl::Status CheckSpace(const absl::StatusOr<Space>& space, Use use, uint64_t bytes) {
  RETURN_IF_ERROR(space.status());
  const bool has_files = space->free_files >= kFilesKeptFree * (use == Use::kBulk ? 4 : 1);
  if (has_files && space->Shortfall(use, bytes) == 0) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "sandyd's disk is full: ",
      has_files
          ? absl::StrCat(space->free / kMiB, " MB are free, and this would come too near the ",
                         space->reserve / kMiB,
                         " MB that the policy's host.free_disk_mb keeps for its records")
          : "it has room for almost no more files",
      "; free some with `sandyctl session collect` or `sandyctl session delete`, or tell an "
      "operator"));
}

}  // namespace

absl::Status DiskReserve::CheckRoom(Use use, uint64_t bytes) const {
  return CheckSpace(Measure(folder_, policy_), use, bytes);
}

absl::Status DiskReserve::CheckRoomIn(int folder, uint64_t bytes) const {
  return CheckSpace(Measure(folder, policy_), Use::kBulk, bytes);
}

absl::Status DiskReserve::CheckRoomForWork() const {
  return CheckRoom(Use::kSmall, kBytesForNewWork);
}

void DiskReserve::UpdateSpareFile() {
  const absl::MutexLock lock(&spare_mutex_);
  const absl::StatusOr<Space> space = Measure(folder_, policy_);
  if (!space.ok()) return;
  if (space->free < space->SpareBytes()) {
    if (unlinkat(folder_, kSpareName, 0) < 0) return;
    LogAs(Severity::kWarning,
          "the state folder's disk is full, so its file `spare` was deleted to make room for "
          "records; free some space there");
  } else if (space->Shortfall(Use::kBulk, 0) == 0 && faccessat(folder_, kSpareName, F_OK, 0) < 0) {
    const absl::StatusOr<UniqueFd> file =
        OpenAt(folder_, kSpareName, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (file.ok() &&
        posix_fallocate(file->get(), 0, static_cast<off_t>(space->SpareBytes())) != 0) {
      unlinkat(folder_, kSpareName, 0);
    }
  }
}

}  // namespace sandy
