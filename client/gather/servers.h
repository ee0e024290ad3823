// Inspects the config's MCP servers through the daemon, and makes them available to scripts.
#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "client/config/config.h"
#include "client/runs/run.h"

namespace sandy::gather {

// Returns `status`, with the prefix "sandbox violation" if it means that the daemon or the back end
// is unavailable.
absl::Status LabelSandboxViolation(const absl::Status& status);

struct Inspection {
  bool NeedsApproval(const v1::McpTool& tool) const;

  config::Config config;
  bool offline = false;
  v1::BackendStatus backend;
  std::vector<v1::McpServerStatus> servers;  // One for each of the config's, in its order.
  std::vector<std::string> notes;            // The config's, and what was left out of it.
  std::vector<std::string> approve_tools;    // The grant's patterns.
};

// Starts each server, and compares its tools with their pins. A server that fails is reported in
// the result, not as an error.
absl::StatusOr<Inspection> Inspect(const client::Daemon& daemon, const config::Config& config,
                                   bool offline,
                                   const std::function<void(const std::string&)>& on_progress,
                                   const std::stop_token& stop);

// Puts the servers of the config that `flag` selects into `options`, or else the reason that there
// are none. Also returns an error if the config does not load, which a caller may ignore.
absl::Status OfferServers(const std::string& flag, client::RunOptions& options);

}  // namespace sandy::gather
