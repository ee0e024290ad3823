// How users share the host. Pure decisions.
#pragma once

#include <cstdint>

#include <absl/time/time.h>

#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

// Whether a user may take one more unit of a host-wide limit. The last quarter is reserved for
// users who hold little, so that a few users cannot take everything.
bool HostHasRoom(uint64_t held_by_all, uint64_t limit, bool user_holds_little);

// A rate limiter that allows a burst of five seconds' worth of events.
class RateLimiter {
 public:
  // How long an event that comes now would have to wait.
  absl::Duration Delay(uint32_t per_second, absl::Time now) const;
  // Counts the event, and gives that wait.
  absl::Duration Take(uint32_t per_second, absl::Time now);

 private:
  absl::Time refilled_at_ = absl::InfinitePast();  // When a whole burst is allowed again.
};

// For a group of jails. A `cpu_percent` of zero is no cap.
struct Totals {
  uint64_t memory_mb;
  uint32_t cpu_percent;
  uint32_t pids;
  bool operator==(const Totals&) const = default;
};

// `machine` is the machine's total capacity.
Totals HostTotals(const v1::HostLimits& limits, const Totals& machine);
Totals UserTotals(const v1::Limits& limits, const Totals& host);

}  // namespace sandy::policy
