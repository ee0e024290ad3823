#pragma once

#include <string>

namespace sandy::policy {

struct Decision {
  bool allowed;
  // The rule that decided. A refusal also gives the policy line that would allow the action.
  std::string reason;
};

}  // namespace sandy::policy
