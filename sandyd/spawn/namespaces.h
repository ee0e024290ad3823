#pragma once

#include "lib/base/status.h"

namespace sandy::spawn {

// Enters a new session and new mount, IPC, UTS and cgroup namespaces. With `private_network`, also
// a network namespace that has only loopback. No later mount can propagate to or from the host.
absl::Status EnterNamespaces(bool private_network);

}  // namespace sandy::spawn
