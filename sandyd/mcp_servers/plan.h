// What a user's config and the grant together allow one server.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/caller.h"
#include "policy/mcp.h"
#include "sandy/v1/policy.pb.h"
#include "sandy/v1/sandy.pb.h"
#include "sandyd/backends/backend.h"
#include "sandyd/runs/access.h"

namespace sandy {

struct ServerPlan {
  // `server` must belong to `config`, which must have passed CheckMcpConfig. PERMISSION_DENIED if
  // the server may not start.
  static absl::StatusOr<ServerPlan> Make(const v1::McpConfig& config, const v1::McpServer& server,
                                         const policy::Caller& caller, const v1::Grant& grant);

  // Whether the plan that `other` would yield has all that this one has.
  bool HoldsUnder(const policy::Caller& caller, const v1::Grant& other) const;

  // A hash of everything that a running server depends on, including its secrets, but not the
  // credentials in `access`, which can be renewed. It is never shown or recorded.
  std::string Fingerprint() const;
  // The same without an OAuth token, so that an approval outlasts a refresh but not the login.
  std::string ApprovalFingerprint() const;

  bool IsFromPypi() const;
  // Whether its sandbox has the programs that a shell command has.
  bool HasHostTools() const { return IsFromPypi() || access.has_value(); }
  // Fails if one of the user's folders would take the place of those programs.
  absl::Status CheckClearOf(const std::vector<std::string>& tool_prefixes) const;

  std::vector<std::string> Hosts() const;
  std::vector<std::string> Paths(bool writable) const;

  v1::McpConfig config;  // As it was given, but with only this server.
  // The server's name, source, arguments and variables. A program's name is resolved to its path.
  v1::McpServer server;
  std::string origin;  // The package, the program, or the URL with any possible token masked.
  // The user's grant, reduced to what concerns this server.
  v1::Grant grant;
  std::vector<SharedFolder> folders;
  std::optional<RunAccess> access;  // Only if it reads AWS or Kubernetes.
  std::vector<std::string> withheld;
  // Why it cannot start although the grant allows it: the client could not get its credentials.
  absl::Status missing;
  bool offline = false;
};

}  // namespace sandy
