#pragma once

#include <cstdint>
#include <string>

#include "lib/base/status.h"

namespace sandy {

struct SealedTree {
  std::string digest;  // Of every path, executable bit and content.
  uint64_t files = 0;
  uint64_t bytes = 0;
};

// Gives a tree to root and makes it readable by all. It follows no link, and refuses a tree that
// holds anything but folders and regular files with one name. Whatever wrote the tree must be dead.
absl::StatusOr<SealedTree> SealTree(const std::string& path);

// Follows no link. Only for a tree that nothing can be changing.
absl::Status RemoveTree(const std::string& path);

}  // namespace sandy
