#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace sandy {

// Opens a file or folder for reading, if only root can change it or what its path leads to: every
// component, symlinks included, belongs to root, and none is writable by a group or by others. A
// sticky folder on the way, such as /tmp, is fine. Otherwise PERMISSION_DENIED, with the remedy.
//
// With `create_mode`, missing components are made as folders.
absl::StatusOr<UniqueFd> OpenTrusted(const std::string& path,
                                     std::optional<mode_t> create_mode = std::nullopt);

}  // namespace sandy
