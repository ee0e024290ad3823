#pragma once

#include "gateway/net/stream.h"
#include "gateway/run.h"
#include "gateway/upstream_connection.h"

namespace sandy::gateway {

// Asks for a connection to `server`; if it is allowed, relays bytes both ways until both have
// ended.
Task<void> RelayOpaque(Run& run, const ServerAddress& server, Stream& client,
                       UpstreamConnection& upstream_connection);

}  // namespace sandy::gateway
