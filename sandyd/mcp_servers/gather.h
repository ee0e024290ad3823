// The RPCs that work on a config's servers. Each has passed the gate.
#pragma once

#include <functional>

#include "sandyd/mcp_servers/tool_access.h"

namespace sandy {

struct McpCaller {
  const policy::Caller& caller;
  const v1::Grant& grant;
  std::shared_ptr<policy::GrantTracker> tracker;
  std::function<bool()> has_left;  // Called on several threads.
};

// `send` is called on several threads, one at a time.
absl::Status Gather(const McpDeps& mcp_deps, const McpCaller& from,
                    const v1::GatherRequest& request,
                    const std::function<void(const v1::GatherEvent&)>& send);

absl::Status InspectServers(const McpDeps& mcp_deps, const McpCaller& from,
                            const v1::McpConfig& config,
                            const std::function<void(const v1::InspectEvent&)>& send);

// InspectServers with `plan_only`.
absl::Status JudgeServers(const McpDeps& mcp_deps, const McpCaller& from,
                          const v1::McpConfig& config,
                          const std::function<void(const v1::InspectEvent&)>& send);

absl::Status RepinTools(const McpDeps& mcp_deps, const McpCaller& from,
                        const v1::RepinToolsRequest& request);

}  // namespace sandy
