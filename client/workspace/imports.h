#pragma once

#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace sandy::client {

// The files that a TypeScript, Python or bash file may import or source. `path` and the results are
// relative to the script's folder, and the results need not exist.
std::vector<std::string> PossibleImports(const std::string& path, absl::string_view source);

}  // namespace sandy::client
