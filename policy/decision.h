#pragma once

#include <string>

namespace sandy::policy {

struct Decision {
  bool allowed;
  // The rule that decided. A refusal also gives the policy line that would allow the action.
  std::string reason;
  // It is not allowed as it stands, but the grant's approvers may let it through once.
  bool needs_approval = false;

  bool IsPossible() const { return allowed || needs_approval; }
  int Leniency() const { return allowed ? 2 : needs_approval ? 1 : 0; }
};

// `rule` is the policy's line, such as approve_actions: "ecs:*".
inline Decision NeedsApproval(const std::string& rule) {
  return {false, "it needs another person's approval, under " + rule, /*needs_approval=*/true};
}

// For a request that must pass both. If they are equally strict, this gives the first.
inline Decision Stricter(const Decision& first, const Decision& second) {
  return second.Leniency() < first.Leniency() ? second : first;
}

}  // namespace sandy::policy
