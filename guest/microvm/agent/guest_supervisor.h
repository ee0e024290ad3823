#pragma once

#include "lib/base/channel.h"
#include "lib/base/file.h"
#include "sandy/internal/vm.pb.h"

namespace sandy::vm {

// The jail's ends of the program's pipes and channel.
struct ProgramFds {
  UniqueFd stdout_pipe;
  UniqueFd stderr_pipe;
  UniqueFd channel;
};

// Builds and supervises the jail inside the guest, as sandyd and sandy-spawn do for a native one.
// Sends `agent` the listeners once the jail has booted, and returns the final Status. It must run
// in a separate process, because it uses the files that the agent serves over FUSE.
absl::StatusOr<Status> SuperviseJail(const Boot& boot, ProgramFds program, const Channel& agent);

}  // namespace sandy::vm
