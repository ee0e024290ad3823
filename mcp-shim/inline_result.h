// Shortens results to fit in a model's context. MCP clients truncate longer ones, or hide them from
// the model.
#pragma once

#include <cstddef>
#include <functional>

#include "lib/mcp/tool.h"

namespace sandy::shim {

// For a gather, a report or a status, unless the client shows less.
inline constexpr size_t kInlineResultBytes = 20'000;

// Shortens a result that has `claims` and `gaps` until it fits. The redundant `reportContent` and
// `progress` go first; then the longest texts are cut; then the lists' last entries are left out.
// The result marks each omission. True if a claim or a gap was affected.
bool FitFindings(mcp::Json& result, size_t limit = kInlineResultBytes);

// The same for the tools' descriptions and schemas in a status.
bool FitStatus(mcp::Json& status, size_t limit = kInlineResultBytes);

// If either form of `result` is over `limit`, leaves out the last entries of its longest lists,
// counts them in `omitted`, and makes the JSON its text. Lists keep a third of the limit, and at
// least one entry each, so the result may still be too long.
void FitLists(mcp::ToolResult& result, size_t limit);

// Calls `make` with ever smaller bounds on a run's output, starting at FirstPageBytes, until the
// result fits.
mcp::ToolResult FitOutput(size_t limit, const std::function<mcp::ToolResult(size_t)>& make);
size_t FirstPageBytes(size_t limit);

}  // namespace sandy::shim
