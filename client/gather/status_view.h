// An inspection, for terminals and for programs. It names variables, and never gives their values.
#pragma once

#include <string>

#include "client/gather/servers.h"

namespace sandy::gather {

// Whether every server is up, and every allowed tool except the write tools can be called.
bool IsHealthy(const Inspection& inspection);

// The pinned {description, inputSchema} of a READY tool, as far as the server gave them. For any
// other tool it is empty, because text that nobody has accepted must not reach a model.
client::Json DefinitionOf(const v1::McpTool& tool);

std::string ToText(const Inspection& inspection);

enum class Definitions { kLeftOut, kIncluded };

// {ok, config, sandbox, mcp, engine}.
client::Json ToJson(const Inspection& inspection, Definitions definitions);

}  // namespace sandy::gather
