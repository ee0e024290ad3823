// An async run outlasts the client that started it. So its credentials come from a process of their
// own: the same program, started again, which ends when the run does.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "client/rpc/daemon.h"

namespace sandy::client {

// `request` started the run, with the credentials of `imds_port` unless that is zero.
absl::Status StartBackgroundRenewer(const Daemon& daemon, const std::string& run_id,
                                    const v1::StartRunRequest& request, uint16_t imds_port);

// Call first in main. If this is such a process, does its work and gives its exit status.
std::optional<int> RunIfBackgroundRenewer(int argc, char** argv);

}  // namespace sandy::client
