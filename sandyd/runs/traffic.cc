#include "sandyd/runs/traffic.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "lib/base/text.h"
#include "policy/masking.h"
#include "sandyd/runs/request_decision.h"
#include "sandyd/runs/result.h"

namespace sandy {
namespace {

constexpr int kMaxAccountsInResult = 200;

void RefuseUnless(const absl::Status& allowed, RequestDecision& decided) {
  if (!allowed.ok()) decided.decision = {false, Message(allowed)};
}

}  // namespace

gateway::Verdict RunTraffic::Authorize(const gateway::Intent& intent) {
  if (intent.aws().asks_for_checks()) return aws_.NeededChecks(intent.aws());
  if (validated_.access.clusters.Find(intent.kubernetes().context()) != nullptr) {
    tried_contexts_.insert(intent.kubernetes().context());
  }
  RequestDecision decided =
      DecideRequest(intent, validated_.grant, validated_.access.clusters, aws_);
  if (!intent.egress().placeholders().empty()) {
    decided.decision = {false, "the request holds the placeholder of an MCP server's secret"};
  }
  if (run_.stop_reason()) decided.decision = {false, "the run has been stopped"};
  if (!recorder_.HasRoom()) {
    decided.decision = {
        false, absl::StrCat("the script made more than ", validated_.grant.limits().requests(),
                            " requests, which is the grant's limits.requests")};
    run_.Stop(MakeResult(v1::RunResult::LIMIT_EXCEEDED, decided.decision.reason));
  }
  if (decided.decision.IsPossible()) {
    decided.decision = masked_reads_.RefusalOf(intent.aws()).value_or(decided.decision);
  }
  // Record() checks the current policy later. Check it here too, so that nobody is asked to approve
  // a request that would then be refused.
  if (decided.decision.needs_approval && decided.use) {
    RefuseUnless(tracker_.Check(*decided.use), decided);
  }
  if (decided.decision.needs_approval && !intent.reads_for_approval()) {
    if (intent.form().empty() && intent.dry_run_of().empty()) {
      gateway::Verdict question;
      question.set_wants_form(true);
      return question;
    }
    approvals_.Resolve(intent, decided);
  }
  gateway::Verdict verdict = Record(intent, std::move(decided));
  StopUnless(approvals_.Decided(intent, verdict));
  return verdict;
}

gateway::Verdict RunTraffic::Record(const gateway::Intent& intent, RequestDecision decided) {
  if (decided.decision.allowed) {
    RefuseUnless(decided.use ? tracker_.Admit(*decided.use)
                             : absl::PermissionDeniedError("no grant allows it"),
                 decided);
  }
  // Check the hourly caps last, so that a call refused for another reason does not count against
  // them.
  if (decided.decision.allowed && intent.has_aws()) {
    decided.decision = aws_.Admit(intent).value_or(decided.decision);
  }
  const bool is_write = decided.is_write;
  const bool unmasked = policy::IsUnmasked(validated_.grant, decided.action);
  const std::string not_kept = kept_.WhyBodyIsNotKept();
  decided.details.insert(decided.details.end(),
                         {{"requestSha256", intent.request_sha256()},
                          {"notKept", intent.request_sha256().empty() ? "" : not_kept}});
  absl::StatusOr<gateway::Verdict> verdict = recorder_.Enter(intent, std::move(decided));
  StopUnless(verdict.status());
  if (!verdict.ok()) return Refusal(verdict.status().message());
  if (verdict->allowed() && intent.has_aws() && !intent.aws().ownership_check()) {
    NoteAccount(intent.aws());
    masked_reads_.Allowed(intent);
  }
  verdict->set_is_write(is_write);
  verdict->set_unmasked(unmasked);
  verdict->set_not_kept(not_kept);
  return *std::move(verdict);
}

void RunTraffic::NoteAccount(const gateway::AwsCall& call) {
  v1::AccountUse use;
  use.set_profile(Printable(call.profile()));
  use.set_role_arn(Printable(call.assumed_role_arn()));
  use.set_account_id(Printable(call.account_id()));
  use.set_region(Printable(call.region()));
  for (const RunAccess::Account& account : validated_.access.accounts) {
    if (account.identity.profile() != call.profile()) continue;
    use.set_region_assumed(account.region.source == "assumed" &&
                           account.region.name.str() == call.region());
  }
  if (summary_.accounts_size() < kMaxAccountsInResult &&
      accounts_.insert(use.SerializeAsString()).second) {
    *summary_.add_accounts() = std::move(use);
  }
}

void RunTraffic::StopUnless(const absl::Status& recorded) {
  if (!recorded.ok()) run_.Stop(ResultOfError(recorded));
}

v1::RunResult RunTraffic::Summary() const {
  v1::RunResult summary = summary_;
  summary.mutable_refusals()->Assign(recorder_.refusals().begin(), recorder_.refusals().end());
  summary.mutable_masked()->Assign(recorder_.masked().begin(), recorder_.masked().end());
  const RunAccess& access = validated_.access;
  // The first of the run's accounts that it used, or that it assumed a role from.
  for (const RunAccess::Account& account : access.accounts) {
    if (std::ranges::count(summary.accounts(), account.identity.profile(),
                           &v1::AccountUse::profile) == 0)
      continue;
    summary.set_credentials_source(account.source);
    summary.set_region_source(account.region.source);
    break;
  }
  for (const ClusterAccess::Context& context : access.clusters.contexts) {
    if (context.is_named || tried_contexts_.contains(context.target.context())) {
      summary.add_kubernetes_contexts(context.target.context());
    }
  }
  return summary;
}

void RunTraffic::Completed(const gateway::Completion& completion) {
  aws_.Completed(completion);
  StopUnless(masked_reads_.Completed(completion));
  StopUnless(recorder_.Complete(completion));
  StopUnless(approvals_.Completed(completion));
}

void RunTraffic::Previewed(const gateway::Preview& preview) {
  StopUnless(approvals_.Previewed(preview));
}

void RunTraffic::GatewayLost() {
  StopUnless(recorder_.Abandon());
  StopUnless(approvals_.Abandon());
  run_.Stop(MakeResult(v1::RunResult::FAILED,
                       "the gateway stopped, so the run lost its network; run the script again"));
}

}  // namespace sandy
