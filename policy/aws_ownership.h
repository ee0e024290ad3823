// Whom an AWS request may reach. The owner of a bucket or resource can read requests for it in
// their own logs, even those that IAM denies, so a request may name only what is the run's own.
//
// An account is the run's own if AWS has confirmed it as that of one of the run's profiles, if the
// grant lists it in `accounts`, or if an `assume_roles` pattern spells it out.
#pragma once

#include <optional>
#include <set>
#include <string>

#include <absl/strings/string_view.h>

#include "policy/aws_request.h"
#include "policy/decision.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

inline constexpr absl::string_view kAccessPointPrefix = "accesspoint/";

bool IsAccountId(absl::string_view text);

// The account part of an ARN or of a pattern for one. Empty if it has no such part.
std::string AccountOf(absl::string_view arn);

// The names of a request that are not known to be the run's own, and that the grant does not list.
struct UnprovenNames {
  std::set<std::string> accounts;
  std::set<std::string> buckets;
};

// Returns nothing if the request must be refused regardless of who owns its resources. If the
// grant's rules differ by account, the owner of a listed bucket matters too, so that is included.
std::optional<UnprovenNames> FindUnproven(const v1::Grant& grant, const AwsRequest& request);

// The refusal of a request that could reach a third party's account, or that names a denied bucket.
std::optional<Decision> RefuseForeignResources(const v1::Grant& grant, const AwsRequest& request);

// Explains a decision outside any run, where there are no credentials to check ownership with.
// Returns `allowed` with the ownership conditions added to its reason, or a refusal that applies
// regardless of the owner.
Decision ExplainOwnership(const v1::Grant& grant, const AwsRequest& request, Decision allowed);

// Decides a request that the gateway makes by itself. deny_actions does not apply: it says what
// scripts may see, and they see nothing of these.
Decision DecideOwnershipCheck(const v1::Grant& grant, const AwsRequest& request);

}  // namespace sandy::policy
