#include "client/report/change_list.h"

#include <algorithm>

#include "client/report/calls.h"

namespace sandy::report {
namespace {

constexpr size_t kMaxChangesListed = 10'000;  // Approved ones are listed even past this.
constexpr size_t kMaxActionsOfMoreChanges = 1000;

void DescribeWrite(const AuditRecord& call, Change& change) {
  change.target = TargetOf(call);
  change.is_tool = call.type() == "mcp_call";
  change.server = call.Text(change.is_tool ? "origin" : "server");
  change.request_sha256 = call.Text("requestSha256");
  change.request_not_kept = call.Text("notKept");
}

}  // namespace

void ChangeList::UseApproval(const AuditRecord& use) {
  approved_[use.Text("id")] = {
      .run = facts_.runs.size() - 1,
      .seq = use.seq(),
      .at = use.at(),
      .target = {use.Text("action"), use.Text("resource"), use.Text("target")},
      .detail = "no answer is recorded",
      .approval = use};
}

void ChangeList::EndApproval(const AuditRecord& end) {
  const auto found = approved_.find(end.Text("id"));
  if (found == approved_.end()) return;
  const std::string outcome = end.Text("outcome");
  found->second.detail = end.Text("detail");
  if (outcome == "applied") found->second.outcome = Change::Outcome::kApplied;
  if (outcome == "failed") found->second.outcome = Change::Outcome::kFailed;
  if (outcome == "not-sent") approved_.erase(found);
}

bool ChangeList::AddApproved(const AuditRecord& call) {
  const auto found = approved_.find(call.Text("approval"));
  if (found == approved_.end()) return false;
  // A repeat of a tool's call names the approval too, but is not sent.
  if (call.type() == "mcp_call" && call.Number("attempts") == 0) return false;
  DescribeWrite(call, found->second);
  return true;
}

void ChangeList::AddGranted(const AuditRecord& request, Change::Outcome outcome,
                            const std::string& detail) {
  if (facts_.changes.size() >= kMaxChangesListed) {
    std::map<std::string, size_t>& more = facts_.more_changes;
    const std::string action = request.Text("action");
    ++more[more.size() < kMaxActionsOfMoreChanges || more.contains(action) ? action : "(others)"];
    return;
  }
  facts_.changes.push_back({.run = facts_.runs.size() - 1,
                            .seq = request.seq(),
                            .at = request.at(),
                            .outcome = outcome,
                            .detail = detail});
  DescribeWrite(request, facts_.changes.back());
}

void ChangeList::EndRun() {
  std::vector<Change>& changes = facts_.changes;
  for (auto& [id, change] : std::exchange(approved_, {})) changes.push_back(std::move(change));
  const auto first = static_cast<ptrdiff_t>(std::exchange(before_this_run_, changes.size()));
  std::ranges::sort(changes.begin() + first, changes.end(), {}, &Change::seq);
}

}  // namespace sandy::report
