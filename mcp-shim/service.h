#pragma once

#include "client/rpc/daemon.h"
#include "lib/mcp/server.h"

namespace sandy::shim {

// Sandy's tools. Nothing reaches `daemon`, and no file is read, until one of them is called. The
// tools for MCP servers are included if a config is found, through `config` (the value of -c) or
// the environment. Two tools also answer to their names in ProDisco, an MCP server that Sandy
// replaces. With `prodisco_names`, they are listed under those names.
mcp::Service MakeService(const client::Daemon& daemon, const std::string& config,
                         bool prodisco_names);

}  // namespace sandy::shim
