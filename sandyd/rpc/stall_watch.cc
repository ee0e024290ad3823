#include "sandyd/rpc/stall_watch.h"

#include "lib/base/time.h"

namespace sandy {

bool StallWatch::Bound(const std::function<bool()>& wait, const std::function<void()>& cut_off) {
  std::unique_lock lock(mutex_);
  const auto entry = waits_.insert(waits_.end(), {After(limit_), cut_off});
  lock.unlock();
  const bool result = wait();
  lock.lock();
  waits_.erase(entry);
  return result;
}

void StallWatch::CutOffOverdue() {
  const absl::Time now = absl::Now();
  const std::lock_guard lock(mutex_);  // So that no call ends while it is being cut off.
  for (Wait& wait : waits_) {
    if (wait.deadline > now) continue;
    wait.deadline = absl::InfiniteFuture();
    wait.cut_off();
  }
}

}  // namespace sandy
