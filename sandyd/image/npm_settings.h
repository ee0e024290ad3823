#pragma once

#include <string>

#include "sandyd/jails/plan.h"

namespace sandy {

// Gives a builder's jail the npmrc files that only root can change, the CAs that they name, and the
// registry and proxy variables of sandyd's environment. In the jail, guest/builder/npmrc.ts merges
// the files and drops every setting that is not about the registry.
void AddNpmSettings(const std::string& node_prefix, JailPlan& plan);

}  // namespace sandy
