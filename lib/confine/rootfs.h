#pragma once

#include <vector>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "sandy/internal/jail.pb.h"

namespace sandy::spawn {

// One detached mount for each of the spec's.
absl::StatusOr<std::vector<UniqueFd>> MakeMounts(const jail::JailSpec& spec,
                                                 const std::vector<UniqueFd>& fds);

// Builds the root on a fresh tmpfs, makes it read-only, pivots into it and drops the host's tree.
// Sandy creates every mount point itself, so nothing in an image can redirect /dev, /proc or a
// mount point.
absl::Status EnterRoot(const jail::JailSpec& spec, const std::vector<UniqueFd>& mounts);

// For a container, which has a root already: builds the same tree, and mounts each of its top-level
// folders over the root's folder of that name.
absl::Status CoverRoot(const jail::JailSpec& spec, const std::vector<UniqueFd>& mounts);

}  // namespace sandy::spawn
