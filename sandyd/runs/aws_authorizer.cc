#include "sandyd/runs/aws_authorizer.h"

#include <algorithm>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "policy/aws_actions.h"
#include "policy/aws_caps.h"
#include "policy/aws_ownership.h"

namespace sandy {
namespace {

using gateway::AwsCall;

// A run has at most 64 profiles, but a renewal can move one to another account.
constexpr size_t kMaxConfirmedAccounts = 256;

bool Has(const AwsCall& call, AwsCall::Option option) {
  return std::count(call.options().begin(), call.options().end(), option) > 0;
}

audit::Fields DetailsOf(const AwsCall& call) {
  audit::Fields details = {{"region", call.region()},
                           {"account", call.account_id()},
                           {"signerAccount", call.signer_account()},
                           {"profile", call.profile()},
                           {"role", call.assumed_role_arn()},
                           {"requestedRole", call.requested_role_arn()}};
  const std::vector<std::string> accounts(call.named_accounts().begin(),
                                          call.named_accounts().end());
  if (!accounts.empty()) details.emplace_back("namedAccounts", accounts);
  std::vector<std::string> buckets;
  for (const gateway::Bucket& bucket : call.buckets()) buckets.push_back(bucket.name());
  if (!buckets.empty()) details.emplace_back("buckets", buckets);
  if (call.ownership_check()) details.emplace_back("purpose", "ownership_check");
  return details;
}

// `account_id` would not do, since it may be only what the source of the keys said.
std::string TargetOf(const AwsCall& call) {
  if (!policy::IsAccountId(call.signer_account())) return "";
  return absl::StrCat("AWS account ", call.signer_account(), ", ", call.region());
}

}  // namespace

policy::AwsRequest AwsAuthorizer::ToRequest(const AwsCall& call) const {
  policy::AwsRequest request = {
      .service = call.service(),
      .operation = call.operation(),
      .requested_role = call.requested_role_arn(),
      .signing_role = call.assumed_role_arn(),
      .signer_account = call.signer_account(),
      .accounts = {call.named_accounts().begin(), call.named_accounts().end()},
      .fetches_url = Has(call, AwsCall::FETCHES_URL),
      .has_unclear_name = Has(call, AwsCall::OUTSIDE_NAME),
      .confirmed_accounts = confirmed_accounts_,
      .unconfirmed_because = call.unconfirmed_because(),
      .unmasks = Has(call, AwsCall::UNMASK),
      .decrypts = Has(call, AwsCall::WITH_DECRYPTION),
      .delivers_result = Has(call, AwsCall::DELIVERS_RESULT),
      .invokes_function = Has(call, AwsCall::INVOKES_FUNCTION),
      .requester_pays = Has(call, AwsCall::REQUESTER_PAYS),
      .stops_own_query = !call.stopped_query().empty() &&
                         usage_.HasQuery(user_, call.service(), call.stopped_query()),
      .ownership_check = call.ownership_check()};
  for (const gateway::Bucket& bucket : call.buckets()) {
    request.buckets.push_back({bucket.name(), bucket.owner()});
  }
  return request;
}

gateway::Verdict AwsAuthorizer::NeededChecks(const AwsCall& call) const {
  gateway::Verdict verdict;
  const policy::AwsRequest request = ToRequest(call);
  // Which accounts' rules apply depends on what the checks find.
  if (!policy::DecideInEachAccount(grant_, table_, request).best.IsPossible()) return verdict;
  if (const std::optional<policy::UnprovenNames> names = policy::FindUnproven(grant_, request)) {
    gateway::NeededChecks& checks = *verdict.mutable_needed_checks();
    for (const std::string& account : names->accounts) checks.add_accounts(account);
    for (const std::string& bucket : names->buckets) checks.add_buckets(bucket);
  }
  return verdict;
}

RequestDecision AwsAuthorizer::DecideRequest(const gateway::Intent& intent) {
  const AwsCall& call = intent.aws();
  for (const std::string& account : call.confirmed_accounts()) {
    if (confirmed_accounts_.size() < kMaxConfirmedAccounts && policy::IsAccountId(account)) {
      confirmed_accounts_.insert(account);
    }
  }
  const policy::AwsRequest request = ToRequest(call);
  const std::string action = request.Action();
  return {.action = call.operation().empty() ? RawName(intent) : action,
          .decision = policy::DecideAws(grant_, table_, request),
          .details = DetailsOf(call),
          .is_write = policy::CorrectedLevel(table_, action) >= policy::AwsLevel::kWrite,
          .target = TargetOf(call),
          .use = policy::UseOfAws(table_, request)};
}

std::optional<policy::Decision> AwsAuthorizer::Admit(const gateway::Intent& intent) {
  const policy::AwsRequest request = ToRequest(intent.aws());
  if (const auto full = usage_.Take(user_, policy::CapsFor(grant_, request), absl::Now())) {
    return policy::RefuseOverCap(request, full->cap, full->next);
  }
  in_flight_[intent.id()] = {.service = request.service,
                             .operation = request.operation,
                             .ownership_check = request.ownership_check};
  return std::nullopt;
}

void AwsAuthorizer::Completed(const gateway::Completion& completion) {
  const auto entry = in_flight_.extract(completion.id());
  if (entry.empty()) return;
  const policy::AwsRequest& request = entry.mapped();
  if (!completion.started_query().empty()) {
    usage_.AddQuery(user_, request.service, completion.started_query());
  }
  // Refund the check: the bucket belongs to the run's account, so no third party saw it.
  if (request.ownership_check && completion.status() == 200) {
    usage_.GiveBack(user_, policy::CapsFor(grant_, request));
  }
}

}  // namespace sandy
