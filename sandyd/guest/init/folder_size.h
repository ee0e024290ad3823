#pragma once

#include <cstdint>
#include <string>

namespace sandy::init {

// Roughly the disk space that a tree takes. What cannot be read is passed over.
uint64_t FolderBytes(const std::string& path);

}  // namespace sandy::init
