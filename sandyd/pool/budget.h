// Decides how much memory each user's pool may keep between runs. A pure function.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

#include <absl/time/time.h>

namespace sandy {

struct PoolUsage {
  uid_t uid;
  absl::Time last_used;
  uint64_t bytes;
  uint64_t limit;
  uint64_t wanted_bytes;  // For one more ready sandbox. Zero if none is wanted.
};

struct BudgetStep {
  enum class Kind { kShrink, kGrow };
  Kind kind;
  uid_t uid;

  bool operator==(const BudgetStep&) const = default;
};

// Returns the next step, if any: first enforce each user's limit, then the host's, and then grow
// the pool of the most recent user. Only long-idle pools are shrunk to make room for that, so that
// busy users do not keep evicting each other's sandboxes.
std::optional<BudgetStep> NextStep(std::vector<PoolUsage> usages, uint64_t host_limit,
                                   absl::Time now);

}  // namespace sandy
