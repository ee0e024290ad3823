// What a proposal would mean in the user's config, and which of that the user has yet to allow.
#pragma once

#include <string>
#include <vector>

#include "client/config/config.h"
#include "client/import/cloud_access.h"
#include "client/import/proposal.h"

namespace sandy::importer {

struct Plan {
  // The config with only the new servers, as they would load with all that they ask for. One whose
  // tools are not chosen yet has no `allowed_tools`.
  config::Config config;
  std::vector<std::string> new_hosts;  // For the config's allowed_network.
  std::vector<std::string> new_paths;  // For its allowed_paths.

  // The user's environment variables that the servers would read.
  std::vector<std::string> variables;

  std::vector<std::string> notes;  // Printable.

  // What only the file names. Nothing may be applied or started until this is empty.
  std::vector<Request> requests;
  // The hosts and the variables among those.
  std::vector<std::string> unallowed_hosts;
  std::vector<std::string> unallowed_variables;
};

// PERMISSION_DENIED if the proposal would not load even with all that it asks for.
absl::StatusOr<Plan> MakePlan(const Proposal& proposal, const config::Config& config,
                              const Options& options);

// Skips each server of a vendor's file that would not load.
absl::Status SkipUnloadable(const config::Config& config, const Options& options,
                            Proposal& proposal);

// The flags that would allow the rest, or empty.
std::string MissingFlags(const Plan& plan);

// Asks about each request, and records the answers. PERMISSION_DENIED unless all are allowed.
absl::Status SeekConsent(const Plan& plan, const Ask& ask, Proposal& proposal);

}  // namespace sandy::importer
