// What the user's grant would make of the new servers.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "client/import/plan.h"
#include "client/rpc/daemon.h"

namespace sandy::importer {

// All of its text is printable.
struct GrantCheck {
  std::string unchecked;                  // Why sandyd could not say. Empty if it did.
  std::set<std::string> refused;          // The servers that could not start.
  std::vector<std::string> problems;      // Empty if the grant allows everything.
  std::vector<std::string> policy_lines;  // What an operator would add to the grant for those.
};

// It starts nothing, and sends none of the user's secrets, so their variables need not be set.
GrantCheck CheckGrant(const client::Daemon& daemon, config::Config config, const Options& options);

// Makes sense of what sandyd said of each server.
GrantCheck ReadVerdicts(const std::vector<v1::McpServerStatus>& verdicts);

}  // namespace sandy::importer
