// Trees that a script has written, and may still be writing. No link is followed.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <string>

#include "lib/base/status.h"

namespace sandy {

// A path in an output folder that can be copied: relative, in UTF-8, and with no "." or "..".
absl::Status CheckCopyPath(absl::string_view path);

struct Tree {
  std::map<std::string, struct stat> entries;  // Sorted, so a folder precedes its contents.
  uint64_t bytes = 0;
  std::string omission;  // Why something is left out, if anything is.
};

// The regular files and folders beneath `root`, within the limits of a copy and `max_bytes`.
Tree ListTree(int root, uint64_t max_bytes);

// Removes all that `folder` holds, however deep.
absl::Status EmptyFolder(int folder);

}  // namespace sandy
