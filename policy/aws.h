#pragma once

#include <string>

#include <absl/strings/string_view.h>

#include "policy/aws_access.h"
#include "policy/aws_request.h"
#include "policy/decision.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

// Decides one AWS request: first what it does, and then whom it reaches (see aws_ownership.h).
Decision DecideAws(const v1::Grant& grant, const AwsAccessTable& table, const AwsRequest& request);

// The first of those two steps alone.
Decision DecideAwsAction(const v1::Grant& grant, const AwsAccessTable& table,
                         const AwsRequest& request);

// Decides an operation in general, assuming ordinary parameters and the run's own resources.
// `role_arn` is the role that sts:AssumeRole asks for, and is otherwise empty.
Decision DecideAws(const v1::Grant& grant, const AwsAccessTable& table, absl::string_view service,
                   absl::string_view operation, absl::string_view role_arn);

// "*", or "service:Operation" in which either part may hold `*`.
bool IsActionPattern(absl::string_view pattern);

// Letter case is ignored, as in IAM.
bool MatchesAction(absl::string_view pattern, absl::string_view action);

}  // namespace sandy::policy
