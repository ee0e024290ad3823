#pragma once

#include "lib/base/channel.h"
#include "lib/base/file.h"
#include "sandy/internal/vm.pb.h"

namespace sandy::vm {

// The jail's ends.
struct ProgramFds {
  UniqueFd stdout_pipe;
  UniqueFd stderr_pipe;
  UniqueFd channel;
};

// Is to the guest's jail what sandyd and sandy-spawn are to a native one. Tells `agent` when it has
// booted, with the listeners, and gives the last Status. It is a process of its own, as it uses the
// files that the agent serves.
absl::StatusOr<Status> KeepJail(const Boot& boot, ProgramFds program, const Channel& agent);

}  // namespace sandy::vm
