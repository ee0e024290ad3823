#pragma once

#include "lib/base/status.h"
#include "sandy/internal/jail.pb.h"

namespace sandy::spawn {

// Enters a new session and new mount, IPC, UTS and cgroup namespaces. For a GUEST, also a network
// namespace that has only loopback. No later mount can propagate to or from the host.
absl::Status EnterNamespaces(const jail::JailSpec& spec);

// For the network namespace that the caller is in, which must be the jail's own.
absl::Status SetUpLoopback(const jail::JailSpec& spec);

}  // namespace sandy::spawn
