#pragma once

#include <string>
#include <utility>

#include "lib/base/status.h"
#include "policy/policy.h"

namespace sandy::policy {

// Builds a Policy from one or more texts, in order.
class PolicyParser {
 public:
  // An error is INVALID_ARGUMENT, in the form "FILE:LINE:COLUMN: FIELD: what is wrong". After one,
  // the parser must be dropped.
  absl::Status Add(const std::string& file, absl::string_view text);

  void Warn(std::string warning) { policy_.warnings_.push_back(std::move(warning)); }

  Policy Finish() && { return std::move(policy_); }

 private:
  Policy policy_;
};

}  // namespace sandy::policy
