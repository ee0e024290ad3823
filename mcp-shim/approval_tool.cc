// An agent's side of an approval. No tool decides on one.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "client/approvals/view.h"
#include "client/approvals/waiting.h"
#include "lib/base/time.h"
#include "mcp-shim/guidance.h"
#include "mcp-shim/inline_result.h"
#include "mcp-shim/tools.h"

namespace sandy::shim {
namespace {

// An agent whose wait ran out may call again with the same arguments, so a reason that comes after
// a vote is no error. Returns a sentence about any approval that keeps another reason.
absl::StatusOr<std::string> GiveReason(const State& state, const mcp::Arguments& arguments,
                                       const approvals::List& named) {
  v1::ExplainApprovalsRequest request;
  request.set_reason(arguments.String("reason"));
  for (const std::string& id : arguments.Strings("evidence")) request.add_evidence(id);
  if (request.reason().empty()) {
    if (request.evidence().empty()) return "";
    return absl::InvalidArgumentError(R"("evidence" needs a "reason" that says what it shows)");
  }
  std::vector<std::string> too_late;
  for (const v1::Approval& approval : named) {
    if (approval.state() == v1::Approval::PENDING && approval.votes().empty()) {
      request.add_ids(approval.id());
    } else if (approval.reason() != request.reason()) {
      too_late.push_back(approval.id());
    }
  }
  if (!request.ids().empty()) RETURN_IF_ERROR(state.daemon.ExplainApprovals(request).status());
  if (too_late.empty()) return "";
  return absl::StrCat(" The reason came too late for ", absl::StrJoin(too_late, ", "), ".");
}

absl::StatusOr<mcp::ToolResult> ExplainAndWait(const State& state, const mcp::Arguments& arguments,
                                               mcp::Call& call) {
  const std::vector<std::string> ids = arguments.Strings("ids");
  const ClientLimits limits = state.LimitsFor(call);
  const auto await = [&](absl::Duration wait) {
    return approvals::AwaitDecision(state.daemon, ids, wait, call.stop_token());
  };
  ASSIGN_OR_RETURN(approvals::List list, await(absl::ZeroDuration()));
  ASSIGN_OR_RETURN(const std::string remark, GiveReason(state, arguments, list));
  if (arguments.Boolean("wait") && !approvals::IsDecided(list)) {
    call.Progress("waiting for an approver");
    ASSIGN_OR_RETURN(list, await(limits.wait));
  }

  mcp::Json json = {{"message", approvals::NextStep(list) + remark}};
  for (const v1::Approval& approval : list) {
    mcp::Json& step = json["approvals"].emplace_back(approvals::StepJson(approval));
    step["expiresAt"] = FormatTimestamp(absl::FromUnixMillis(approval.expires_at_ms()));
    if (!approval.votes().empty()) step["votes"] = approvals::VotesJson(approval);
  }
  mcp::ToolResult result = mcp::ToolResult::Of(std::move(json));
  FitLists(result, limits.result_bytes);
  return result;
}

}  // namespace

mcp::Tool ApprovalTool(const std::shared_ptr<State>& state) {
  using Kind = mcp::Parameter::Type;
  return {.name = "sandy_approval",
          .title = "Explain and await approval",
          .description = kApprovalDescription,
          .parameters = {{.name = "ids", .type = Kind::kStrings, .required = true},
                         {.name = "reason"},
                         {.name = "evidence", .type = Kind::kStrings},
                         {.name = "wait", .type = Kind::kBoolean}},
          .hints = {.destructive = false, .open_world = false},
          .handler = [state](const mcp::Arguments& arguments, mcp::Call& call) {
            return ExplainAndWait(*state, arguments, call);
          }};
}

}  // namespace sandy::shim
