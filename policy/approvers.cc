#include "policy/approvers.h"

#include <algorithm>

namespace sandy::policy {

bool HasApprovableRequests(const v1::Grant& grant) {
  const auto has_actions = [](const auto& rule) { return !rule.approve_actions().empty(); };
  const auto has_methods = [](const auto& rule) { return !rule.approve_methods().empty(); };
  return has_actions(grant.aws()) || std::ranges::any_of(grant.aws().account(), has_actions) ||
         std::ranges::any_of(grant.kubernetes(), has_actions) ||
         std::ranges::any_of(grant.egress(), has_methods) || !grant.mcp().approve_tools().empty();
}

bool KeepsApprovers(const v1::Approvers& before, const v1::Approvers& after) {
  const auto includes = [](const auto& all, const auto& some) {
    return std::ranges::all_of(
        some, [&all](const std::string& entry) { return std::ranges::count(all, entry) > 0; });
  };
  return includes(after.users(), before.users()) && includes(after.groups(), before.groups()) &&
         includes(after.oidc_subjects(), before.oidc_subjects()) &&
         includes(after.oidc_groups(), before.oidc_groups()) &&
         after.required() <= before.required();
}

v1::Grant BasisOfApproval(v1::Grant grant, ApprovalKind kind) {
  if (kind != ApprovalKind::kAws) grant.clear_aws();
  if (kind != ApprovalKind::kKubernetes) grant.clear_kubernetes();
  if (kind != ApprovalKind::kEgress) grant.clear_egress();
  if (kind != ApprovalKind::kTool) grant.clear_mcp();
  grant.clear_prometheus();
  grant.clear_loki();
  grant.mutable_approvers()->clear_webhook();
  // Ignore the rules that need no approval, so that changing them does not end open approvals.
  const auto clear_allowed = [](auto& rule) {
    rule.clear_access();
    rule.clear_allow_actions();
  };
  if (grant.has_aws()) {
    clear_allowed(*grant.mutable_aws());
    std::ranges::for_each(*grant.mutable_aws()->mutable_account(), clear_allowed);
  }
  std::ranges::for_each(*grant.mutable_kubernetes(), clear_allowed);
  if (grant.has_mcp()) grant.mutable_mcp()->clear_tools();
  return grant;
}

}  // namespace sandy::policy
