#pragma once

#include <cstdint>
#include <string>

namespace sandy {

// Even an empty file uses an inode, so a flood of those counts too.
inline constexpr uint64_t kLeastEntryBytes = 4096;

struct FolderSize {
  uint64_t bytes = 0;
  uint64_t entries = 0;
  std::string unreadable;  // A path that could not be looked into, or empty.
};

// Roughly the disk space that a tree takes. Whatever cannot be looked into counts as
// `unknown_bytes`, so that making a folder unreadable hides nothing.
FolderSize MeasureFolder(const std::string& path, uint64_t unknown_bytes);

inline uint64_t FolderBytes(const std::string& path, uint64_t unknown_bytes) {
  return MeasureFolder(path, unknown_bytes).bytes;
}

}  // namespace sandy
