#pragma once

#include <cstdint>

#include "lib/base/process.h"
#include "sandy/internal/jail.pb.h"

namespace sandy::spawn {

// Mounts a run's folders in the jail whose pid 1 is `pidfd` and whose uid is `id`. INVALID_ARGUMENT
// if the user may not share one of the folders.
absl::Status Attach(const jail::Attach& request, uint32_t id, int pidfd);

}  // namespace sandy::spawn
