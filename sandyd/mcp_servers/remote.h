// Servers that run elsewhere: where their requests may go, and the headers that they carry.
#pragma once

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

}  // namespace sandy
