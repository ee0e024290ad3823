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
         after.required() <= before.required();
}

}  // namespace sandy::policy
