#pragma once

#include "sandyd/gateway/origin.h"
#include "sandyd/gateway/run.h"
#include "sandyd/gateway/stream.h"

namespace sandy::gateway {

// Asks for a connection to `server`; if it is allowed, relays bytes both ways until both have
// ended.
Task<void> RelayOpaque(Run& run, const Server& server, Stream& client, Origin& origin);

}  // namespace sandy::gateway
