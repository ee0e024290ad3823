#pragma once

#include "sandyd/daemon.h"
#include "sandyd/rpc/gate.h"

namespace sandy::handlers {

// Every label is one of Sandy's own words, so none names a user and none can grow without bound.
v1::Metrics GetMetrics(const Daemon& daemon, const Gate& gate);

}  // namespace sandy::handlers
