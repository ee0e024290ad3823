// What a file asks for, as manifest entries, with the user's choices worked in. A proposal may
// still name hosts and variables that the user has not allowed: plan.h deals with those.
#pragma once

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "client/common/json.h"
#include "client/import/options.h"
#include "client/import/terminal.h"

namespace sandy::importer {

struct Proposal {
  bool from_registry = false;
  client::Json manifest;           // {"servers": [one or more objects]}, not yet validated.
  std::vector<std::string> notes;  // Printable.
  std::string answered_variable;   // One that the user named when asked, and so allowed.
};

// `document` is a manifest, a registry's server.json, or a file that an import staged.
// PERMISSION_DENIED for a fault in it, and INVALID_ARGUMENT for a flag that is missing or wrong.
absl::StatusOr<Proposal> Propose(const client::Json& document, const Options& options,
                                 const Ask& ask);

// The user's variables that `manifest` refers to, each once.
std::vector<std::string> ReferencesIn(const client::Json& manifest);

}  // namespace sandy::importer
