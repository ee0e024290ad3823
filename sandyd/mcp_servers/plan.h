// What a user's config and the grant together allow one server.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/caller.h"
#include "policy/mcp.h"
#include "sandy/v1/policy.pb.h"
#include "sandy/v1/sandy.pb.h"
#include "sandyd/backends/backend.h"

namespace sandy {

struct ServerPlan {
  // `server` is of `config`, which has passed CheckMcpConfig. PERMISSION_DENIED if it may not
  // start.
  static absl::StatusOr<ServerPlan> Make(const v1::McpConfig& config, const v1::McpServer& server,
                                         const policy::Caller& caller, const v1::Grant& grant);

  // Of all that a running server depends on, its secrets included. It never leaves sandyd's memory.
  std::string Fingerprint() const;

  std::vector<std::string> Hosts() const;
  std::vector<std::string> Paths(bool writable) const;

  std::string config_path;
  // Its name, source, arguments and variables. A program's name has become its path.
  v1::McpServer server;
  std::string origin;  // The package, the program, or the URL without what could be a token.
  // The user's, with only this server's egress rules and limits, and its masking.
  v1::Grant grant;
  std::vector<SharedFolder> folders;
  std::vector<std::string> withheld;
  bool offline = false;
};

}  // namespace sandy
