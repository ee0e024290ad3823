#pragma once

#include <optional>

#include "sandyd/backends/backend.h"

namespace sandy {

// A run's files. The output folder is the user's own or sandyd's copy of it, and is mounted either
// way, so what the script writes is there at once, whatever becomes of the run.
struct Workspace {
  FileSet scripts;  // The snapshot of scripts/: the same bytes are hashed, checked and run.
  std::optional<UserFolder> output;
};

}  // namespace sandy
