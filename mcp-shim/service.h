#pragma once

#include <string>

#include "client/rpc/daemon.h"
#include "lib/mcp/server.h"
#include "mcp-shim/client_limits.h"

namespace sandy::shim {

struct Settings {
  std::string config;  // The value of -c.
  // Two tools also answer to their names in ProDisco, an MCP server that Sandy replaces. This lists
  // them under those names.
  bool prodisco_names = false;
  LimitOverrides limits;
};

// Sandy's tools. Nothing reaches `daemon` until they are listed or called, and no file is read
// until one is called. The tools for MCP servers are included if a config is found.
mcp::Service MakeService(const client::Daemon& daemon, const Settings& settings);

}  // namespace sandy::shim
