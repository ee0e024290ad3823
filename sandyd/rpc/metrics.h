#pragma once

#include "sandyd/daemon.h"
#include "sandyd/rpc/gate.h"

namespace sandy::handlers {

// Every label value is a fixed word, so none names a user and their number is bounded.
v1::Metrics GetMetrics(const Daemon& daemon, const Gate& gate);

}  // namespace sandy::handlers
