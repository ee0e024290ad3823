// Servers that run elsewhere: where their requests may go, and the headers that they carry.
#pragma once

#include <string>
#include <vector>

#include "sandy/internal/gateway.pb.h"
#include "sandyd/mcp_servers/plan.h"

namespace sandy {

// Checks what a client sent, before any grant is consulted.
absl::Status CheckRemote(const v1::McpRemote& remote);

// Adds the grant's rules for the host of `plan.server`. PERMISSION_DENIED if there are none.
absl::Status PlanRemote(const v1::Grant& grant, ServerPlan& plan);

// Adds the user's headers to an allowed request, unless the operator's have taken their place.
void AddRemoteHeaders(const v1::McpRemote& remote, const gateway::Intent& intent,
                      gateway::Verdict& verdict);

// Drops the token of an OAuth login, and keeps what names the login.
v1::McpServer WithoutLoginToken(v1::McpServer server);

// "name=value" for each header that is sent, with a mask in place of a value that has a secret.
std::vector<std::string> DescribeRemoteHeaders(const v1::McpRemote& remote);

// If the bridge's `words` say that a remote server refused its credentials, this gives a line that
// says what to do. Otherwise it is empty.
std::string AdviceOnCredentials(const ServerPlan& plan, absl::string_view words);

}  // namespace sandy
