#include "sandyd/runs/request_approvals.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "lib/base/text.h"

namespace sandy {
namespace {

// Other subresources, such as a proxy, may ignore dryRun and act. A DELETE ignores it in the query
// if it has a body.
bool HonoursDryRun(const gateway::KubernetesCall& call) {
  return (call.verb() == "create" || call.verb() == "update" || call.verb() == "patch") &&
         !call.resource().empty() &&
         (call.subresource().empty() || call.subresource() == "scale" ||
          call.subresource() == "status");
}

std::string RequestLineOf(const gateway::Intent& intent) {
  return absl::StrCat(intent.kubernetes().context(), " ", intent.method(), " ", intent.path());
}

// Its action goes to the audit log and to webhooks, so it has the masked host and path.
Change ChangeOf(const gateway::Intent& intent, const RequestDecision& decided) {
  const auto masked = [&intent](std::string text) {
    if (!intent.recorded_path().empty())
      absl::StrReplaceAll({{intent.path(), intent.recorded_path()}}, &text);
    if (!intent.recorded_host().empty())
      absl::StrReplaceAll({{intent.host(), intent.recorded_host()}}, &text);
    return Printable(text);
  };
  const gateway::KubernetesCall& call = intent.kubernetes();
  const char* const slash = call.namespace_().empty() || call.name().empty() ? "" : "/";
  return {.action = masked(decided.action),
          .target = masked(decided.target),
          .request = intent.form(),
          .resource =
              masked(intent.has_kubernetes() ? absl::StrCat(call.namespace_(), slash, call.name())
                                             : intent.about()),
          .kind = intent.has_aws()          ? policy::ApprovalKind::kAws
                  : intent.has_kubernetes() ? policy::ApprovalKind::kKubernetes
                                            : policy::ApprovalKind::kEgress};
}

std::pair<v1::Approval::State, std::string> OutcomeOf(const gateway::Completion& completion) {
  const uint32_t status = completion.status();
  if (status == 0) {
    return {completion.never_sent() ? v1::Approval::APPROVED : v1::Approval::UNKNOWN,
            completion.error()};
  }
  const std::string& code = completion.error_code();
  const std::string answer =
      absl::StrCat("the server answered ", status, code.empty() ? "" : " ", code);
  if (status / 100 == 2 && code.empty()) return {v1::Approval::APPLIED, answer};
  // After a redirect, or an error of its own, a server may well have acted.
  return {status / 100 == 4 ? v1::Approval::FAILED : v1::Approval::UNKNOWN, answer};
}

}  // namespace

void RequestApprovals::Resolve(const gateway::Intent& intent, RequestDecision& decided) {
  if (!intent.dry_run_of().empty()) {
    decided.decision = DecideDryRun(intent);
    decided.is_write = false;
    decided.details.insert(decided.details.end(),
                           {{"purpose", "dry_run"}, {"approval", intent.dry_run_of()}});
    return;
  }
  if (decided.target.empty()) {
    decided.decision = {false, absl::StrCat("Sandy refused ", decided.action,
                                            ": an approval is for one account, and AWS did not "
                                            "confirm the account of these keys (",
                                            intent.aws().unconfirmed_because(), ")")};
    return;
  }
  const RunApprovals::Outcome outcome = approvals_.Request(ChangeOf(intent, decided));
  decided.decision = outcome.decision;
  decided.details.emplace_back("approval", outcome.id);
  if (outcome.decision.allowed) in_flight_[intent.id()] = outcome.id;
  if (outcome.is_new && intent.has_kubernetes()) {
    just_asked_[intent.id()] = outcome.id;
    previews_[outcome.id] = {RequestLineOf(intent), HonoursDryRun(intent.kubernetes())};
  }
}

policy::Decision RequestApprovals::DecideDryRun(const gateway::Intent& intent) {
  const auto awaited = previews_.find(intent.dry_run_of());
  if (awaited == previews_.end() || awaited->second.request != RequestLineOf(intent) ||
      !std::exchange(awaited->second.may_dry_run, false)) {
    return {false, "Sandy makes no dry run of this request, since the server might act on it"};
  }
  return {true, "the one dry run of approval " + intent.dry_run_of()};
}

absl::Status RequestApprovals::Decided(const gateway::Intent& intent, gateway::Verdict& verdict) {
  if (const auto asked = just_asked_.extract(intent.id()))
    verdict.set_wants_preview(asked.mapped());
  if (verdict.allowed()) {
    verdict.set_is_approved(in_flight_.contains(intent.id()));
    return absl::OkStatus();
  }
  const auto unsent = in_flight_.extract(intent.id());
  if (unsent.empty()) return absl::OkStatus();
  return approvals_.Finish(unsent.mapped(), v1::Approval::APPROVED, verdict.reason());
}

absl::Status RequestApprovals::Completed(const gateway::Completion& completion) {
  const auto sent = in_flight_.extract(completion.id());
  if (sent.empty()) return absl::OkStatus();
  const auto [state, detail] = OutcomeOf(completion);
  return approvals_.Finish(sent.mapped(), state, detail);
}

absl::Status RequestApprovals::Previewed(const gateway::Preview& preview) {
  if (previews_.erase(preview.approval()) == 0) return absl::OkStatus();
  return approvals_.SetDiff(preview.approval(), ToValidUtf8(preview.diff()),
                            ToValidUtf8(preview.problem()));
}

absl::Status RequestApprovals::Abandon() {
  absl::Status recorded;
  for (const auto& [request, approval] : std::exchange(in_flight_, {})) {
    recorded.Update(approvals_.Finish(approval, v1::Approval::UNKNOWN,
                                      "the gateway stopped before the answer came"));
  }
  return recorded;
}

}  // namespace sandy
