#pragma once

#include <set>
#include <string>

#include "sandyd/jails/plan.h"

namespace sandy {

// Gives a builder's jail the npmrc files that only root can change, with the client certificates
// and the variables of sandyd's environment that they name. In the jail, guest/builder/npmrc.ts
// merges the files and drops every setting that is not about the registry. Returns the files of CAs
// that npm is set to trust, which the jail cannot open by itself.
std::set<std::string> AddNpmSettings(const std::string& node_prefix, JailPlan& plan);

}  // namespace sandy
