// How a run gets its session's output folder: mounted if sandyd can do that, and otherwise copied.
#pragma once

#include <string>
#include <vector>

#include "client/workspace/sessions.h"

namespace sandy::client {

// Each gives warnings.

// Names the session and its output in `request`, and brings any copy up to date.
absl::StatusOr<std::vector<std::string>> OfferOutput(const Daemon& daemon, const Session& session,
                                                     v1::StartRunRequest& request);

// Fetches what runs have written to the session's copy, if it has one.
std::vector<std::string> CollectOutput(const Daemon& daemon, const Session& session);

// The same, and then frees the copy's room in sandyd. The next run sends the folder again.
absl::StatusOr<std::vector<std::string>> CollectAndRelease(const Daemon& daemon,
                                                           const Session& session);

}  // namespace sandy::client
