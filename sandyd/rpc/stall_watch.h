#pragma once

#include <functional>
#include <list>
#include <mutex>

#include <absl/time/time.h>

namespace sandy {

// Bounds each wait for a client to take or to send one message. gRPC's blocking calls have no
// deadline of their own. Thread-safe.
class StallWatch {
 public:
  explicit StallWatch(absl::Duration limit) : limit_(limit) {}

  absl::Duration limit() const { return limit_; }

  // Gives what `wait` does. If that takes too long, another thread calls `cut_off`, once.
  bool Bound(const std::function<bool()>& wait, const std::function<void()>& cut_off);

  // Must be called about once a second.
  void CutOffOverdue();

 private:
  struct Wait {
    absl::Time deadline;
    const std::function<void()>& cut_off;
  };

  const absl::Duration limit_;
  std::mutex mutex_;
  std::list<Wait> waits_;
};

}  // namespace sandy
