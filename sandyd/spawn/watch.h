// The side of jail.proto that sandy-spawn and sandy-docker share.
#pragma once

#include <cstdint>

#include "lib/base/channel.h"
#include "sandy/internal/jail.pb.h"

namespace sandy::spawn {

// Returns the channel to sandyd, which is descriptor 3.
Channel TakeDaemonChannel();

// Sends `started`, serves at most one Attach, and returns once the jail's pid 1 has ended. Kills it
// if sandyd closes its side.
absl::Status Watch(const Channel& daemon, uint32_t id, int pidfd);

// Sends the last report, and gives the program's exit code.
int SendFinalReport(const Channel& daemon, const absl::StatusOr<jail::Report>& last);

}  // namespace sandy::spawn
