#pragma once

#include <cstdint>

#include "lib/base/process.h"
#include "sandy/internal/jail.pb.h"

namespace sandy::spawn {

// Mounts a run's folders in the jail whose pid 1 is `jail` and whose uid is `id`. A folder that the
// user cannot offer is INVALID_ARGUMENT.
absl::Status Attach(const jail::Attach& request, uint32_t id, int pidfd);

// The folder as the jail of `id` would see it, attached nowhere.
absl::StatusOr<UniqueFd> MakeUserMount(const jail::UserFolder& folder, uint32_t id);

}  // namespace sandy::spawn
