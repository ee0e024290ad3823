// Writes the flags for variables, hosts, folders and tools into a proposal's entries.
#pragma once

#include "client/import/proposal.h"

namespace sandy::importer {

// INVALID_ARGUMENT for a flag that fits no server, and PERMISSION_DENIED if the file would send a
// variable elsewhere than the user bound it.
absl::Status ApplyUserChoices(const Options& options, Proposal& proposal);

}  // namespace sandy::importer
