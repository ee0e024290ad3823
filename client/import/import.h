// `sandyctl import`: read a source, turn it into manifest entries, stage them, and perhaps add them
// to the config. It runs a server only to list its tools, in a sandbox, and only if the user
// agrees.
#pragma once

#include <string>

#include "client/import/options.h"
#include "client/import/surroundings.h"
#include "lib/base/status.h"

namespace sandy::importer {

struct Outcome {
  std::string text;  // Printable lines.
  std::string json;  // One line.
};

// A failure changes no file. It is INVALID_ARGUMENT for a flag or a source that cannot be read,
// PERMISSION_DENIED for what a file or the config holds, UNAVAILABLE if --all-tools finds no
// daemon, and otherwise ABORTED.
absl::StatusOr<Outcome> Import(const Flags& flags, const Surroundings& with);

}  // namespace sandy::importer
