#pragma once

#include <sys/types.h>

#include <algorithm>
#include <map>

#include <absl/synchronization/mutex.h>
#include <absl/time/clock.h>

#include "policy/fairness.h"
#include "policy/live.h"

namespace sandy {

// Limits the requests of all gateways to each user's rate and to the host's. Each gateway has at
// most one request waiting, so gateways take turns on a busy host. Thread-safe.
class Throttle {
 public:
  explicit Throttle(const policy::LivePolicy& policy) : policy_(policy) {}

  // Counts a request, and gives how long it must wait.
  absl::Duration Take(uid_t user, uint32_t per_second) {
    const uint32_t host_rate = policy_.Get()->proto().host().requests_per_second();
    const absl::MutexLock lock(&mutex_);
    const absl::Time now = absl::Now();
    return std::max(users_[user].Take(per_second, now), host_.Take(host_rate, now));
  }

 private:
  const policy::LivePolicy& policy_;
  absl::Mutex mutex_;
  std::map<uid_t, policy::RateLimiter> users_ ABSL_GUARDED_BY(mutex_);
  policy::RateLimiter host_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
