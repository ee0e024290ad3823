// What a proposal would mean in the user's config, and which of that the user has yet to allow.
#pragma once

#include <string>
#include <vector>

#include "client/config/config.h"
#include "client/import/proposal.h"

namespace sandy::importer {

struct Plan {
  std::vector<config::ServerConfig> servers;  // As they would load, with all that they ask for.
  std::vector<std::string> new_hosts;         // For the config's allowed_network.

  // The user's environment variables that the servers would read.
  std::vector<std::string> variables;

  std::vector<std::string> notes;  // Printable.

  // Those of `new_hosts` and `variables` that only the file names. Nothing may be applied until
  // both are empty.
  std::vector<std::string> unallowed_hosts;
  std::vector<std::string> unallowed_variables;
};

// PERMISSION_DENIED if the proposal would not load even with all that it asks for.
absl::StatusOr<Plan> MakePlan(const Proposal& proposal, const config::Config& config,
                              const Options& options);

// The flags that would allow the rest, or empty.
std::string MissingFlags(const Plan& plan);

// Asks about each thing that is not yet allowed. PERMISSION_DENIED unless all are.
absl::Status SeekConsent(Plan& plan, const Ask& ask);

}  // namespace sandy::importer
