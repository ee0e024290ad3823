// Changes the owner of a tree that scripts have written.
#pragma once

#include <sys/stat.h>

#include <functional>

#include "lib/base/status.h"

namespace sandy {

using FileChanged = std::function<void(const struct stat& before, const struct stat& after)>;

// Gives the uid and gid `id` to `top`, and to each folder and regular file beneath it, however
// deep. Calls `changed` for each file. A symlink, a special file, or a file with a second name is
// left as it is and never opened, so nothing outside the tree can change hands.
absl::Status ChangeOwnerOfTree(int top, uid_t id, const FileChanged& changed);

}  // namespace sandy
