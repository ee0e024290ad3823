#pragma once

#include "lib/base/channel.h"
#include "sandy/internal/jail.pb.h"

namespace sandy::docker {

// Takes a JailSpec, builds the jail in a container, and watches it as sandy-spawn would. Gives the
// last report, once the container has been removed.
absl::StatusOr<jail::Report> RunContainer(const Channel& daemon);

}  // namespace sandy::docker
