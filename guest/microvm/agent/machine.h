// What an init system would do for the guest.
#pragma once

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "sandy/internal/vm.pb.h"

namespace sandy::vm {

struct Machine {
  UniqueFd port;

  // FUSE requests for kExportsMount. The process that answers them must not access that mount, or
  // it would deadlock.
  UniqueFd fuse;
};

// Loads the drivers, leaves the initrd, and mounts everything.
absl::StatusOr<Machine> BringUp();

absl::Status SetClockAndEntropy(const Boot& boot);

}  // namespace sandy::vm
