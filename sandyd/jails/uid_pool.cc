#include "sandyd/jails/uid_pool.h"

#include <sys/file.h>

#include "lib/base/file.h"
#include "lib/base/trusted_path.h"

namespace sandy {
namespace {

constexpr uid_t kFirstUid = 0x71000000;
constexpr uid_t kBlockSize = 4096;
constexpr uid_t kBlocks = 256;
constexpr const char* kLockFolder = "/run/sandy-uids";

}  // namespace

absl::StatusOr<std::unique_ptr<UidPool>> UidPool::Reserve() {
  ASSIGN_OR_RETURN(const UniqueFd folder, OpenTrusted(kLockFolder, /*create_mode=*/0700));
  for (uid_t block = 0; block < kBlocks; ++block) {
    ASSIGN_OR_RETURN(UniqueFd lock,
                     OpenAt(folder.get(), std::to_string(block), O_RDWR | O_CREAT, 0600));
    if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) {
      return std::make_unique<UidPool>(std::move(lock), kFirstUid + block * kBlockSize);
    }
  }
  return absl::ResourceExhaustedError("other daemons hold every block of uids; stop one of them");
}

bool UidPool::IsReserved(uid_t uid) {
  return uid >= kFirstUid && uid < kFirstUid + kBlocks * kBlockSize;
}

// Hands out uids round-robin, so that each stays unused as long as possible between two jails.
absl::StatusOr<UidPool::Lease> UidPool::Acquire() {
  const absl::MutexLock lock(&mutex_);
  for (uid_t tries = 0; tries < kBlockSize; ++tries) {
    const auto [entry, is_free] = taken_.insert(first_ + next_++ % kBlockSize);
    if (!is_free) continue;
    return Lease(&*entry, [this](const uid_t* uid) {
      const absl::MutexLock release_lock(&mutex_);
      taken_.erase(uid_t{*uid});
    });
  }
  return absl::ResourceExhaustedError("every sandbox uid is in use; try again later");
}

}  // namespace sandy
