#pragma once

#include "lib/base/status.h"
#include "sandy/internal/jail.pb.h"

namespace sandy::spawn {

// Loads the profile's allowlist. Any other call fails with EPERM, and a call made through another
// architecture's interface kills the process.
absl::Status RestrictSystemCalls(jail::JailSpec::Profile profile);

}  // namespace sandy::spawn
