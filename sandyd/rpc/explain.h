#pragma once

#include "sandyd/daemon.h"

namespace sandy::handlers {

// Asks the same decision functions that a run's requests meet.
absl::StatusOr<v1::Explanation> Explain(const Daemon& daemon, const v1::Grant& grant,
                                        const v1::ExplainRequest& request);

}  // namespace sandy::handlers
