// What an init system would do for the guest.
#pragma once

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "sandy/internal/vm.pb.h"

namespace sandy::vm {

struct Machine {
  UniqueFd port;
  UniqueFd fuse;  // The requests for kExportsMount. Whoever answers them must not look in there.
};

// Loads the drivers, leaves the initrd, and mounts everything.
absl::StatusOr<Machine> BringUp();

absl::Status SetClockAndEntropy(const Boot& boot);

}  // namespace sandy::vm
