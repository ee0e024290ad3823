// `sandyctl import --repin`: tools whose descriptions or schemas differ from their pins.
#pragma once

#include <string>
#include <vector>

#include "client/rpc/daemon.h"

namespace sandy::importer {

struct ToolChange {
  std::string server;
  std::string tool;
  std::string pinned;
  std::string current;
};

struct PinComparison {
  std::vector<ToolChange> changes;  // In the config's order.
  std::vector<std::string> errors;  // Printable. One for each server that could not be asked.
};

// Starts the config's servers, and compares what they offer with their pins.
absl::StatusOr<PinComparison> FindChanges(const client::Daemon& daemon, const v1::McpConfig& config,
                                          const client::Daemon::Listener<std::string>& progress);

// Pins `current` by its hash, so the daemon refuses if the tool has changed again since it was
// shown.
absl::Status Accept(const client::Daemon& daemon, const v1::McpConfig& config,
                    const ToolChange& change);

// A printable diff: changed lines start with "-" or "+", with a few lines of context.
std::string ShowDifference(const std::string& pinned, const std::string& current);

}  // namespace sandy::importer
