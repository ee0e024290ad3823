#pragma once

#include <string>

#include <absl/strings/string_view.h>

#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

struct Decision {
  bool allowed;
  // The rule that decided. A refusal also gives the policy line that would allow the action.
  std::string reason;
};

// Decides one AWS request. An empty `operation` means that the gateway could not name it.
Decision DecideAws(const v1::Grant& grant, absl::string_view service, absl::string_view operation);

// "*", or "service:Operation" in which either part may hold `*`.
bool IsActionPattern(absl::string_view pattern);

// Letter case is ignored, as in IAM.
bool MatchesAction(absl::string_view pattern, absl::string_view action);

}  // namespace sandy::policy
