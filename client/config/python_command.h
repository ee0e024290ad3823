// The command lines that run a package from PyPI: `uvx`, `uv tool run` and `pipx run`.
#pragma once

#include <string>
#include <vector>

#include "client/config/config.h"

namespace sandy::config {

bool IsPythonCommand(const std::vector<std::string>& command);

// ReadCommand, for such a command line. The server's `package` gets its normal spelling.
absl::Status ReadPythonCommand(const std::vector<std::string>& command, ServerConfig& server);

}  // namespace sandy::config
