#pragma once

#include "sandyd/daemon.h"
#include "sandyd/rpc/gate.h"

namespace sandy::handlers {

// Explains whether an action is allowed, using the same decision functions as a run's requests.
absl::StatusOr<v1::Explanation> Explain(const Daemon& daemon, const AdmittedCall& call,
                                        const v1::ExplainRequest& request);

}  // namespace sandy::handlers
