#pragma once

#include "lib/client/daemon.h"
#include "lib/mcp/server.h"

namespace sandy::shim {

// Sandy's tools. Nothing reaches `daemon`, or the disk, until one of them is called.
mcp::Service MakeService(const client::Daemon& daemon);

}  // namespace sandy::shim
