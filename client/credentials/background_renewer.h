// An async run outlives the client that started it, so a separate process renews its credentials.
// That process is the same program, started again, and it ends when the run does.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "client/rpc/daemon.h"

namespace sandy::client {

// `request` is the one that started the run. `imds_port` is where its credentials came from, or
// zero.
absl::Status StartBackgroundRenewer(const Daemon& daemon, const std::string& run_id,
                                    const v1::StartRunRequest& request, uint16_t imds_port);

// Call first in main. If this process is a background renewer, does that work and returns the exit
// status.
std::optional<int> RunIfBackgroundRenewer(int argc, char** argv);

}  // namespace sandy::client
