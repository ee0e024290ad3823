#pragma once

#include <sys/types.h>

#include <memory>
#include <set>

#include <absl/synchronization/mutex.h>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace sandy {

// Hands out uids for jails. They come from 0x71000000 to 0x710FFFFF, which neither distributions
// nor systemd assign, and each daemon on the host locks a block of its own.
class UidPool {
 public:
  // Returns to the pool when destroyed.
  using Lease = std::shared_ptr<const uid_t>;

  static absl::StatusOr<std::unique_ptr<UidPool>> Reserve();
  static bool IsReserved(uid_t uid);

  UidPool(UniqueFd lock, uid_t first) : lock_(std::move(lock)), first_(first) {}

  absl::StatusOr<Lease> Acquire();

 private:
  const UniqueFd lock_;
  const uid_t first_;
  absl::Mutex mutex_;
  std::set<uid_t> taken_ ABSL_GUARDED_BY(mutex_);
  uid_t next_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace sandy
