// How a run gets its session's output folder: mounted if sandyd can do that, and otherwise copied.
#pragma once

#include <string>
#include <vector>

#include "client/workspace/sessions.h"

namespace sandy::client {

// Each function returns warnings for the user.

// Names the session and its output in `request`, and brings any copy up to date.
absl::StatusOr<std::vector<std::string>> OfferOutput(const Daemon& daemon, const Session& session,
                                                     v1::StartRunRequest& request);

// Fetches what runs have written to the session's copy, if it has one.
std::vector<std::string> CollectOutput(const Daemon& daemon, const Session& session);

// The same, and then empties the copy to free sandyd's disk. The next run sends the folder again.
absl::StatusOr<std::vector<std::string>> CollectAndRelease(const Daemon& daemon,
                                                           const Session& session);

}  // namespace sandy::client
