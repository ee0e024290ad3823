// What a config and a grant decide about a server, and how its status shows that. Nothing here
// starts a server.
#pragma once

#include <string>
#include <utility>

#include "sandyd/backends/registry.h"
#include "sandyd/mcp_servers/hosted_server.h"
#include "sandyd/mcp_servers/plan.h"

namespace sandy {

// The back end for a config's `runtime`. It reports an unavailable one before an ungranted one.
absl::StatusOr<std::pair<v1::Backend, Backend*>> ChooseServerBackend(const std::string& runtime,
                                                                     const v1::Grant& grant,
                                                                     const Backends& backends);

// PERMISSION_DENIED unless the server's settings and the grant both allow the tool, if only with
// approval.
absl::Status AllowTool(const v1::Grant& grant, const v1::McpServer& server,
                       const std::string& tool);

// Fills in what the server runs and can reach, and what is withheld from it.
void DescribePlan(const ServerPlan& plan, v1::McpServerStatus& status);

// Lists every tool of a server that allows none yet, so that its user can choose. One that the
// grant allows has no state, and has its definition as `current`.
void ListOffered(const v1::Grant& grant, const ToolList& tools, v1::McpServerStatus& status);

}  // namespace sandy
