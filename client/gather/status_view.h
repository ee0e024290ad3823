// An inspection, for terminals and for programs. It names variables, and never gives their values.
#pragma once

#include <string>

#include "client/gather/servers.h"

namespace sandy::gather {

// Whether every server is up, and every allowed tool can be called but for the write tools.
bool IsHealthy(const Inspection& inspection);

// The pinned {description, inputSchema} of a READY tool, as far as the server gave them. For any
// other tool it is empty: words that nobody has accepted must not reach a model.
client::Json DefinitionOf(const v1::McpTool& tool);

std::string ToText(const Inspection& inspection);

enum class Definitions { kLeftOut, kIncluded };

// {ok, config, sandbox, mcp, engine}.
client::Json ToJson(const Inspection& inspection, Definitions definitions);

}  // namespace sandy::gather
