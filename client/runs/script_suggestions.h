// Advice for someone who asked for a cached script that does not exist.
#pragma once

#include <string>
#include <vector>

#include "client/rpc/daemon.h"

namespace sandy::client {

// Returns up to five of `names` that resemble `asked`, closest first.
std::vector<std::string> NearNames(absl::string_view asked, const std::vector<std::string>& names);

// If `status` says that there is no cached script called `asked`, adds the user's scripts that have
// similar names. Returns any other status unchanged.
absl::Status SuggestScripts(const Daemon& daemon, const std::string& asked, absl::Status status);

}  // namespace sandy::client
