#pragma once

#include <sys/types.h>

#include <algorithm>
#include <map>
#include <mutex>

#include <absl/time/time.h>

namespace sandy::audit {

// Limits how much text of their own each user can add to the log. It is a token bucket that holds
// `bytes` and refills in an hour. Thread-safe.
class WriteQuota {
 public:
  explicit WriteQuota(size_t bytes) : bytes_(bytes) {}

  bool Spend(uid_t user, size_t bytes, absl::Time now) {
    const std::lock_guard lock(mutex_);
    absl::Time& whole_at = whole_at_[user];
    const absl::Time later = std::max(whole_at, now) + absl::Hours(1) * bytes / bytes_;
    if (later > now + absl::Hours(1)) return false;
    whole_at = later;
    return true;
  }

 private:
  const size_t bytes_;
  std::mutex mutex_;
  std::map<uid_t, absl::Time> whole_at_;  // When each user's bucket is full again.
};

}  // namespace sandy::audit
