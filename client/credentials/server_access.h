// The user's AWS and Kubernetes credentials and OAuth tokens, for the MCP servers that use them.
#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "client/rpc/daemon.h"

namespace sandy::client {

class AccessCache;

struct ServerAccessOptions {
  // Chooses among the servers by name, so that no helper runs for one that will not be called. By
  // default, all of them.
  std::function<bool(const std::string&)> is_wanted;
  AccessCache* cache = nullptr;
  std::stop_token cancel;
};

// Reads the credentials of the profiles, contexts and logins that the servers name. If that fails
// for a server, its `absence` says why, and the others are not affected.
void AddServerCredentials(const Daemon& daemon, const ServerAccessOptions& options,
                          v1::McpConfig& config);

}  // namespace sandy::client
