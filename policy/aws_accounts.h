// Which of a grant's sets of AWS rules apply to a request. Each `account` block is one set, and the
// `aws` block's own rules are the set for every other account.
#pragma once

#include <string>
#include <vector>

#include "policy/aws_request.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

// One set of rules. It points into its grant, which must outlive it.
struct AwsRuleSet {
  const v1::AccountRules* block = nullptr;  // Null for the `aws` block's own rules.
  // These two are empty if the grant has no `account` block.
  std::string accounts;  // "the account 111122223333", or "any other account".
  std::string why;       // Why the set applies, as the start of a refusal's sentence.
};

// Null if the account has no block.
const v1::AccountRules* FindAccountBlock(const v1::AwsGrant& aws, const std::string& account);

// Each block's set, and then the `aws` block's.
std::vector<AwsRuleSet> AllRuleSets(const v1::AwsGrant& aws);

// The sets of the account that signs the request, and of each that it names or whose bucket it
// names. If one of those accounts is not established, that is all the sets. Never empty.
std::vector<AwsRuleSet> RuleSetsFor(const v1::AwsGrant& aws, const AwsRequest& request);

}  // namespace sandy::policy
