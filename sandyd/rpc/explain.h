#pragma once

#include "sandyd/daemon.h"
#include "sandyd/rpc/gate.h"

namespace sandy::handlers {

// Asks the same decision functions that a run's requests meet.
absl::StatusOr<v1::Explanation> Explain(const Daemon& daemon, const AdmittedCall& call,
                                        const v1::ExplainRequest& request);

}  // namespace sandy::handlers
