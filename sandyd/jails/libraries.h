#pragma once

#include <map>
#include <string>

#include "lib/base/status.h"

namespace sandy {

// The environment variable with which a jailed program finds the libraries listed below.
inline constexpr const char* kLibraryPathEnv = "LD_LIBRARY_PATH=/lib";

// The loader and shared libraries that one of Sandy's own programs needs: for each, its path in a
// jail and its path on the host. The program's loader is run to list them, so it must be trusted.
absl::StatusOr<std::map<std::string, std::string>> FindLibraries(const std::string& program);

}  // namespace sandy
