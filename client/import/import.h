// `sandyctl import`: read a file, turn it into manifest entries, stage them, and perhaps add them
// to the config. It needs no daemon, and runs nothing that the file names.
#pragma once

#include <string>

#include "client/import/options.h"
#include "client/import/terminal.h"
#include "lib/base/status.h"

namespace sandy::importer {

struct Outcome {
  std::string text;  // Printable lines.
  std::string json;  // One line.
};

// A failure changes no file. It is INVALID_ARGUMENT for a flag or a source that cannot be read,
// PERMISSION_DENIED for what a file or the config holds, and otherwise ABORTED.
absl::StatusOr<Outcome> Import(const Flags& flags, const Ask& ask);

}  // namespace sandy::importer
