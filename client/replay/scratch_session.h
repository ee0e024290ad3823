#pragma once

#include <functional>
#include <string>

#include "client/workspace/sessions.h"

namespace sandy::replay {

// Calls `work` with a new session in a new temporary folder, and removes both afterwards.
absl::Status WithScratchSession(const client::Daemon& daemon,
                                const std::function<absl::Status(const client::Session&)>& work);

}  // namespace sandy::replay
