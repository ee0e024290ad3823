// Results that fit in a model's context. Clients cut longer ones, or put them out of its sight.
#pragma once

#include <cstddef>

#include "lib/mcp/json_rpc.h"

namespace sandy::shim {

inline constexpr size_t kInlineResultBytes = 20'000;

// Shortens a result that has `claims` and `gaps` until it fits. `reportContent` and `progress`,
// which say nothing new, go first; then the longest texts are cut; then the lists' last entries are
// left out. Each loss is marked where it is. True if a claim or a gap was touched.
bool FitFindings(mcp::Json& result);

// The same for the tools' descriptions and schemas in a status.
bool FitStatus(mcp::Json& status);

}  // namespace sandy::shim
