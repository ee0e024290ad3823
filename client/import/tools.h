// Chooses the tools of servers for which neither the file nor --tools names any.
#pragma once

#include "client/import/grant_check.h"
#include "client/import/surroundings.h"

namespace sandy::importer {

// INVALID_ARGUMENT, naming the flags, if such a server exists and there is no way to choose.
absl::Status CheckToolsCanBeChosen(const Plan& plan, const Options& options, const Ask& ask);

// With --all-tools, or if the user agrees, it starts each in its sandbox to see what it offers.
// The user must already have allowed all that the plan asks for. Under --all-tools, a server that
// does not start is skipped.
absl::Status ChooseTools(const Plan& plan, const GrantCheck& grant, const Options& options,
                         const Surroundings& with, Proposal& proposal);

}  // namespace sandy::importer
