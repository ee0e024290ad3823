#pragma once

#include "client/rpc/daemon.h"
#include "lib/mcp/server.h"

namespace sandy::shim {

// Sandy's tools. Nothing reaches `daemon`, and no file is read, until one of them is called. Those
// for MCP servers are there if `config`, the value of -c, or the environment leads to a config.
// ProDisco's names for two of them are always accepted, and are listed with `prodisco_names`.
mcp::Service MakeService(const client::Daemon& daemon, const std::string& config,
                         bool prodisco_names);

}  // namespace sandy::shim
