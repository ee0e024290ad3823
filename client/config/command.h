// What a stdio server's `command` stands for. Sandy never runs npx or uvx: it reads the command
// line, and the daemon installs the package that it names.
#pragma once

#include <string>
#include <vector>

#include "client/config/config.h"

namespace sandy::config {

// Such as "1.2.3" or "2.0.0-rc.1+build5".
bool IsExactVersion(absl::string_view version);

// Sets the server's `args`, and its `package` and `bin` or its `program`. A package with no version
// gets the server's `version`. A failure is INVALID_ARGUMENT.
absl::Status ReadCommand(const std::vector<std::string>& command, ServerConfig& server);

}  // namespace sandy::config
