#include "sandyd/rpc/stall_watch.h"

#include "lib/base/time.h"

namespace sandy {

bool StallWatch::Bound(const std::function<bool()>& wait, const std::function<void()>& cut_off) {
  absl::ReleasableMutexLock lock(&mutex_);
  const auto entry = waits_.insert(waits_.end(), {After(limit_), cut_off});
  lock.Release();
  const bool result = wait();
  const absl::MutexLock erase_lock(&mutex_);
  waits_.erase(entry);
  return result;
}

void StallWatch::CutOffOverdue() {
  const absl::Time now = absl::Now();
  const absl::MutexLock lock(&mutex_);  // So that no call ends while it is being cut off.
  for (Wait& wait : waits_) {
    if (wait.deadline > now) continue;
    wait.deadline = absl::InfiniteFuture();
    wait.cut_off();
  }
}

}  // namespace sandy
