// The config's servers, as the daemon finds them and as scripts are given them.
#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "client/config/config.h"
#include "client/runs/run.h"

namespace sandy::gather {

// `status`, but where it means that there is no daemon or no back end, it says "sandbox violation".
absl::Status NameViolation(const absl::Status& status);

struct Inspection {
  config::Config config;
  bool offline = false;
  v1::BackendStatus backend;
  std::vector<v1::McpServerStatus> servers;  // One for each of the config's, in its order.
  std::vector<std::string> notes;            // The config's, and what was left out of it.
};

// Starts each server, and compares its tools with their pins. One that fails is no error.
absl::StatusOr<Inspection> Inspect(const client::Daemon& daemon, const config::Config& config,
                                   bool offline,
                                   const std::function<void(const std::string&)>& on_progress,
                                   const std::stop_token& stop);

// Gives a script the servers of the config that `flag` leads to, or else the reason for having
// none. The error is for a caller to whom a config that does not load matters.
absl::Status OfferServers(const std::string& flag, client::RunOptions& options);

}  // namespace sandy::gather
