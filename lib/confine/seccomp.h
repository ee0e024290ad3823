#pragma once

#include <seccomp.h>

#include <string>
#include <vector>

#include "lib/base/status.h"
#include "sandy/internal/jail.pb.h"

namespace sandy::spawn {

struct SystemCallRule {
  std::string name;
  int error;                             // What the call fails with, or zero to allow it.
  std::vector<scmp_arg_cmp> conditions;  // All must hold. Each is an equality, perhaps masked.
};

std::vector<SystemCallRule> SystemCallRules(jail::JailSpec::Profile profile);

// Loads the profile's allowlist. Any other call fails with EPERM, and a call made through another
// architecture's interface kills the process.
absl::Status RestrictSystemCalls(jail::JailSpec::Profile profile);

}  // namespace sandy::spawn
