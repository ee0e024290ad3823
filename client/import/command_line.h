// What a vendor's command line stands for. Nothing here runs it.
#pragma once

#include <string>
#include <vector>

#include "client/import/launch.h"

namespace sandy::importer {

// Reads "name", "name@1.2.3" or, for PyPI, "name[extra]==1.2.3". Nothing if it is a URL or a path.
std::optional<Package> ParsePackage(absl::string_view spec, bool is_python);

// Fills in the package, program or URL of `launch`, and what goes with it. It sees through wrappers
// such as `cmd /c`, `mcp-remote` and `claude mcp add`. A failure is PERMISSION_DENIED, and quotes
// no value.
absl::Status ReadCommandLine(const std::vector<std::string>& command, Launch& launch);

}  // namespace sandy::importer
