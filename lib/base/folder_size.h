#pragma once

#include <cstdint>
#include <string>

namespace sandy {

// Roughly the disk space that a tree takes. Whatever cannot be looked into counts as
// `unknown_bytes`, so that making a folder unreadable hides nothing. `unreadable` gets its path.
uint64_t FolderBytes(const std::string& path, uint64_t unknown_bytes,
                     std::string* unreadable = nullptr);

}  // namespace sandy
