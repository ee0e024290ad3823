#pragma once

#include <string>
#include <vector>

#include "client/import/options.h"
#include "client/import/registry.h"
#include "client/import/terminal.h"

namespace sandy::importer {

// Returns the offer that the flags name, or the only one, or the one that the user picks when
// asked. It never chooses between a package and a remote by itself, even if only one of them can be
// used. INVALID_ARGUMENT if a choice is needed and nobody can be asked, and PERMISSION_DENIED if
// nothing chosen can be used.
absl::StatusOr<ServerOption> Choose(const std::vector<ServerOption>& offers, const Options& options,
                                    const Ask& ask);

}  // namespace sandy::importer
