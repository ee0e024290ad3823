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

// The first of those two steps alone. The request must pass the rules of every account that it
// involves: see aws_accounts.h.
Decision DecideAwsAction(const v1::Grant& grant, const AwsAccessTable& table,
                         const AwsRequest& request);

// What the grant makes of an action before any account is known.
struct AwsOutlook {
  Decision best;  // In the account whose rules are the most lenient.
  // These two are empty if all accounts agree.
  std::string summary;  // "allowed in the account 111122223333; refused in any other account".
  std::string details;  // The same, with the reason for each.
};
AwsOutlook DecideInEachAccount(const v1::Grant& grant, const AwsAccessTable& table,
                               const AwsRequest& request);

// Decides an operation for all accounts, assuming ordinary parameters and the run's own resources.
// `role_arn` is the role that sts:AssumeRole asks for, and is otherwise empty.
Decision DecideAws(const v1::Grant& grant, const AwsAccessTable& table, absl::string_view service,
                   absl::string_view operation, absl::string_view role_arn);

// "*", or "service:Operation" in which either part may hold `*`.
bool IsActionPattern(absl::string_view pattern);

// Letter case is ignored, as in IAM.
bool MatchesAction(absl::string_view pattern, absl::string_view action);

}  // namespace sandy::policy
