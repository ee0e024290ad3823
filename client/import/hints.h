// What the user probably has yet to do, for an imported server to work.
#pragma once

#include <string>
#include <vector>

#include "client/import/plan.h"

namespace sandy::importer {

// Printable notes about one server: the values that were not copied, and the hosts, folders and
// credentials that it seems to need.
std::vector<std::string> HintsFor(const config::ServerConfig& server, const Proposal& proposal);

// Printable steps that follow an import that was applied, in order.
std::vector<std::string> NextSteps(const Plan& plan, const Proposal& proposal,
                                   const client::Environment& environment);

}  // namespace sandy::importer
