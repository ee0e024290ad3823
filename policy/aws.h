#pragma once

#include <absl/strings/string_view.h>

#include "policy/aws_access.h"
#include "policy/decision.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

// Decides one AWS request. Names match in any letter case, and an empty `operation` means that the
// gateway could not name it. `role_arn` is the role that sts:AssumeRole asks for, else empty.
Decision DecideAws(const v1::Grant& grant, const AwsAccessTable& table, absl::string_view service,
                   absl::string_view operation, absl::string_view role_arn);

// "*", or "service:Operation" in which either part may hold `*`.
bool IsActionPattern(absl::string_view pattern);

// Letter case is ignored, as in IAM.
bool MatchesAction(absl::string_view pattern, absl::string_view action);

}  // namespace sandy::policy
