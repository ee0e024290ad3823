// Shortens results to fit in a model's context. MCP clients truncate longer ones, or hide them from
// the model.
#pragma once

#include <cstddef>

#include "lib/mcp/json_rpc.h"

namespace sandy::shim {

inline constexpr size_t kInlineResultBytes = 20'000;

// Shortens a result that has `claims` and `gaps` until it fits. The redundant `reportContent` and
// `progress` go first; then the longest texts are cut; then the lists' last entries are left out.
// The result marks each omission. True if a claim or a gap was affected.
bool FitFindings(mcp::Json& result);

// The same for the tools' descriptions and schemas in a status.
bool FitStatus(mcp::Json& status);

}  // namespace sandy::shim
