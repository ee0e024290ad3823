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

// Makes a tree root-owned and world-readable. It follows no link, and refuses a tree that holds
// anything but folders and regular files without extra hard links. The processes that wrote the
// tree must have exited.
absl::StatusOr<SealedTree> SealTree(const std::string& path);

// Follows no link. Only for a tree that nothing can be changing.
absl::Status RemoveTree(const std::string& path);

}  // namespace sandy
