#pragma once

#include <memory>

#include "sandyd/backends/backend.h"

namespace sandy {

// Waits for the guest in `outer` to boot. `status` is sandyd's end of sandy-relay's descriptor 4.
// DEADLINE_EXCEEDED if it takes too long.
absl::StatusOr<std::unique_ptr<Sandbox>> AwaitGuest(const SandboxSpec& spec,
                                                    std::unique_ptr<Sandbox> outer, UniqueFd status,
                                                    absl::Duration patience);

}  // namespace sandy
