// Finds the server that the user wants in a server.json, or in a reply of an MCP Registry's API.
#pragma once

#include "client/common/json.h"
#include "client/import/launch.h"
#include "client/import/options.h"
#include "client/import/terminal.h"

namespace sandy::importer {

// A server.json, a reply that holds one as `server`, or a reply that lists several.
bool IsFromRegistry(const client::Json& document);

// PERMISSION_DENIED for a fault in the document, and INVALID_ARGUMENT for a choice that is missing
// or wrong.
absl::StatusOr<Launch> ChooseFromRegistry(const client::Json& document, const Options& options,
                                          const Ask& ask);

}  // namespace sandy::importer
