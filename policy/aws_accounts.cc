#include "policy/aws_accounts.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "lib/base/text.h"
#include "policy/aws_ownership.h"

namespace sandy::policy {
namespace {

// An account that a request involves.
struct Party {
  std::string account;  // Anything but 12 digits means that it is not established.
  std::string role;     // Such as: the owner of the bucket "logs".
};

std::vector<Party> PartiesOf(const AwsRequest& request) {
  std::vector<Party> parties;
  if (request.signing_role.empty() || !request.signer_account.empty()) {
    parties.push_back({request.signer_account, "the account of the keys that sign it"});
  }
  if (!request.signing_role.empty()) {
    parties.push_back({AccountOf(request.signing_role), "the account of the role that signs it"});
  }
  if (!request.requested_role.empty()) {
    parties.push_back({AccountOf(request.requested_role), "the account of the role"});
  }
  for (const std::string& account : request.accounts) {
    parties.push_back({account, "an account that it names"});
  }
  // A new bucket will belong to the signer.
  if (absl::EqualsIgnoreCase(request.Action(), "s3:CreateBucket")) return parties;
  for (const AwsBucket& bucket : request.buckets) {
    parties.push_back({bucket.owner, "the owner of the bucket " + Quote(bucket.name)});
  }
  return parties;
}

}  // namespace

const v1::AccountRules* FindAccountBlock(const v1::AwsGrant& aws, const std::string& account) {
  for (const v1::AccountRules& block : aws.account()) {
    if (std::ranges::count(block.ids(), account) > 0) return &block;
  }
  return nullptr;
}

std::vector<AwsRuleSet> AllRuleSets(const v1::AwsGrant& aws) {
  if (aws.account().empty()) return {AwsRuleSet()};
  std::vector<AwsRuleSet> sets;
  for (const v1::AccountRules& block : aws.account()) {
    sets.push_back({&block, absl::StrCat(block.ids_size() == 1 ? "the account " : "the accounts ",
                                         absl::StrJoin(block.ids(), ", "))});
  }
  sets.push_back({nullptr, "any other account"});
  return sets;
}

std::vector<AwsRuleSet> RuleSetsFor(const v1::AwsGrant& aws, const AwsRequest& request) {
  if (aws.account().empty()) return {AwsRuleSet()};
  std::vector<AwsRuleSet> sets;
  const auto add = [&sets](AwsRuleSet set) {
    if (std::ranges::count(sets, set.block, &AwsRuleSet::block) == 0)
      sets.push_back(std::move(set));
  };
  std::string unknown;
  for (const auto& [account, role] : PartiesOf(request)) {
    if (IsAccountId(account)) {
      add({FindAccountBlock(aws, account), "the account " + account,
           absl::StrCat(role, " is ", account, ", where ")});
    } else if (unknown.empty()) {
      unknown = role;
    }
  }
  if (unknown.empty()) return sets;
  const std::string& cause = request.unconfirmed_because;
  for (AwsRuleSet& set : AllRuleSets(aws)) {
    set.why = absl::StrCat(unknown, " is not established", cause.empty() ? "" : " (" + cause + ")",
                           ", so the rules of every account apply. In ",
                           set.block != nullptr ? set.accounts : "an account with no block", ", ");
    add(std::move(set));
  }
  return sets;
}

}  // namespace sandy::policy
