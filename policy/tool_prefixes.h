#pragma once

#include "policy/config_location.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

// Checks that each prefix can be mounted at its own path in a sandbox. `earlier` has the prefixes
// of the files that were read before this one.
absl::Status CheckToolPrefixes(const v1::ToolSettings& tools, const v1::ToolSettings& earlier,
                               const ConfigLocation& location);

// Checks a prefix on this host: only root can change it or its bin/, and its path has no symlink.
absl::Status CheckToolFolder(const std::string& prefix);

}  // namespace sandy::policy
