#pragma once

#include <optional>

#include "sandyd/backends/backend.h"

namespace sandy {

// A run's files. The output folder is the user's own or sandyd's copy of it. It is mounted either
// way, so what the script writes is saved immediately, however the run ends.
struct Workspace {
  FileSet scripts;  // The snapshot of scripts/: the same bytes are hashed, checked and run.
  std::optional<UserFolder> output;
};

}  // namespace sandy
