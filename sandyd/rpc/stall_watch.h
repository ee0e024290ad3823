#pragma once

#include <functional>
#include <list>

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

namespace sandy {

// Puts a deadline on each wait for a client to read or send one message, since gRPC's blocking
// calls have none. Thread-safe.
class StallWatch {
 public:
  explicit StallWatch(absl::Duration limit) : limit_(limit) {}

  absl::Duration limit() const { return limit_; }

  // Runs `wait` and returns its result. If it takes too long, another thread calls `cut_off` once.
  bool Bound(const std::function<bool()>& wait, const std::function<void()>& cut_off);

  // Must be called about once a second.
  void CutOffOverdue();

 private:
  struct Wait {
    absl::Time deadline;
    const std::function<void()>& cut_off;
  };

  const absl::Duration limit_;
  absl::Mutex mutex_;
  std::list<Wait> waits_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
