#pragma once

#include <sys/types.h>

#include <algorithm>
#include <map>

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

namespace sandy::audit {

// Limits how much text of their own each user can add to the log. It is a token bucket that holds
// `bytes` and refills in an hour. Thread-safe.
class WriteQuota {
 public:
  explicit WriteQuota(size_t bytes) : bytes_(bytes) {}

  bool Spend(uid_t user, size_t bytes, absl::Time now) {
    const absl::MutexLock lock(&mutex_);
    absl::Time& whole_at = whole_at_[user];
    const absl::Time later = std::max(whole_at, now) + absl::Hours(1) * bytes / bytes_;
    if (later > now + absl::Hours(1)) return false;
    whole_at = later;
    return true;
  }

 private:
  const size_t bytes_;
  absl::Mutex mutex_;
  // When each user's bucket is full again.
  std::map<uid_t, absl::Time> whole_at_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy::audit
