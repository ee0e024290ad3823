// Verifies the sandbox's isolation from inside. Each check asks the kernel for a fact about this
// process, or tries something that must fail. Nothing is inferred from the mount list, the
// environment or marker files.
#pragma once

#include "lib/base/status.h"

namespace sandy::init {

// The error names every part of the boundary that is missing.
absl::Status CheckBoundary();

// For after the run's folders are attached.
absl::Status CheckWorkspace(bool has_output);

}  // namespace sandy::init
