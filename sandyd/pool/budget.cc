#include "sandyd/pool/budget.h"

#include <algorithm>

namespace sandy {
namespace {

constexpr absl::Duration kIdleBeforeGivingWay = absl::Seconds(30);

}  // namespace

std::optional<BudgetStep> NextStep(std::vector<PoolUsage> usages, uint64_t host_limit,
                                   absl::Time now) {
  std::ranges::stable_sort(usages, {}, &PoolUsage::last_used);
  uint64_t total = 0;
  for (const PoolUsage& usage : usages) {
    if (usage.bytes > usage.limit) return {{BudgetStep::Kind::kShrink, usage.uid}};
    total += usage.bytes;
  }
  const auto idlest = std::ranges::find_if(usages, [](const PoolUsage& h) { return h.bytes > 0; });
  if (total > host_limit) return {{BudgetStep::Kind::kShrink, idlest->uid}};

  for (auto usage = usages.rbegin(); usage != usages.rend(); ++usage) {
    const uint64_t wanted = usage->wanted_bytes;
    if (wanted == 0 || usage->bytes + wanted > std::min(usage->limit, host_limit)) continue;
    if (total + wanted <= host_limit) return {{BudgetStep::Kind::kGrow, usage->uid}};
    if (idlest->last_used < usage->last_used && now - idlest->last_used >= kIdleBeforeGivingWay) {
      return {{BudgetStep::Kind::kShrink, idlest->uid}};
    }
  }
  return std::nullopt;
}

}  // namespace sandy
