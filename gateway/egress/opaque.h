#pragma once

#include "gateway/net/stream.h"
#include "gateway/upstream_connection.h"
#include "gateway/run.h"

namespace sandy::gateway {

// Asks for a connection to `server`; if it is allowed, relays bytes both ways until both have
// ended.
Task<void> RelayOpaque(Run& run, const Server& server, Stream& client, Origin& origin);

}  // namespace sandy::gateway
