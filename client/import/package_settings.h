// Which registry the user's own npm or pip would ask. Settings in the working directory are not
// read, because a cloned repository could name its own host there, and any variable as the token.
#pragma once

#include <string>

#include "client/common/environment.h"
#include "client/import/download.h"

namespace sandy::importer {

// The registries that are used when no setting names another.
inline constexpr const char* kPublicNpm = "https://registry.npmjs.org";
inline constexpr const char* kPublicPypi = "https://pypi.org/simple";
inline constexpr const char* kPublicMcpRegistry = "https://registry.modelcontextprotocol.io";

// Each gives a base URL that ends in "/", with its credentials and CA. `flag` wins unless it is
// empty. A failure is INVALID_ARGUMENT.
absl::StatusOr<Download> NpmRegistryFor(const std::string& package, const std::string& flag,
                                        const client::Environment& environment);
absl::StatusOr<Download> PypiIndex(const std::string& flag, const client::Environment& environment);

}  // namespace sandy::importer
