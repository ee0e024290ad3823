// The RPCs for the host's signing key. Each has passed the gate.
#pragma once

#include "sandyd/daemon.h"
#include "sandyd/rpc/gate.h"

namespace sandy::handlers {

v1::HostKeys GetKeys(const Daemon& daemon);
absl::StatusOr<v1::HostKeys> RotateKey(const Daemon& daemon, const AdmittedCall& call);

}  // namespace sandy::handlers
