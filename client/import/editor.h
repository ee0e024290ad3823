// Reads the files in which editors and agents list their MCP servers. It grants nothing.
#pragma once

#include <vector>

#include "client/common/json.h"
#include "client/import/launch.h"

namespace sandy::importer {

// Takes a whole settings file, its list of servers alone, or one server. A fault in one server is
// that server's `obstacle`. Any other failure is PERMISSION_DENIED.
absl::StatusOr<std::vector<Launch>> ReadEditorFile(const client::Json& document);

}  // namespace sandy::importer
