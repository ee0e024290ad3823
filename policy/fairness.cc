#include "policy/fairness.h"

#include <algorithm>

namespace sandy::policy {
namespace {

constexpr absl::Duration kBurst = absl::Seconds(5);

// What a run needs beside its own sandbox: the type checker and the gateway.
constexpr uint64_t kRunOverheadMb = 1024;
constexpr uint32_t kRunOverheadPids = 512;

}  // namespace

bool HostHasRoom(uint64_t held_by_all, uint64_t limit, bool user_holds_little) {
  return held_by_all < (user_holds_little ? limit : limit - (limit + 3) / 4);
}

absl::Duration RateLimiter::Delay(uint32_t per_second, absl::Time now) const {
  const absl::Time rested_at = std::max(refilled_at_, now) + absl::Seconds(1) / per_second;
  return std::max(rested_at - kBurst - now, absl::ZeroDuration());
}

absl::Duration RateLimiter::Take(uint32_t per_second, absl::Time now) {
  const absl::Duration delay = Delay(per_second, now);
  refilled_at_ = std::max(refilled_at_, now) + absl::Seconds(1) / per_second;
  return delay;
}

Totals HostTotals(const v1::HostLimits& limits, const Totals& machine) {
  return {limits.has_memory_mb() ? limits.memory_mb() : machine.memory_mb * 9 / 10,
          limits.cpu_percent(), limits.has_pids() ? limits.pids() : machine.pids / 2};
}

Totals UserTotals(const v1::Limits& limits, const Totals& host) {
  const uint64_t memory_mb = std::max(host.memory_mb / 2, limits.memory_mb() + kRunOverheadMb);
  const uint32_t pids = std::max(host.pids / 2, limits.pids() + kRunOverheadPids);
  return {limits.has_user_memory_mb() ? limits.user_memory_mb() : memory_mb,
          limits.user_cpu_percent(), limits.has_user_pids() ? limits.user_pids() : pids};
}

}  // namespace sandy::policy
