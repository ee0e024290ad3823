// The user's environment, as a value, so that what depends on it can be given another.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "lib/base/status.h"

namespace sandy::client {

using Environment = std::map<std::string, std::string>;

// This process's variables. HOME is filled in from the user's account if it is missing.
Environment CurrentEnvironment();

// Empty if it is not set.
std::string Variable(const Environment& environment, const std::string& name);

// `path`, with the home folder in place of a leading "~/".
std::string ExpandHome(const Environment& environment, const std::string& path);

// A configuration file's text without any byte order mark, or nothing if there is no such file.
// Any other failure is INVALID_ARGUMENT.
absl::StatusOr<std::optional<std::string>> ReadSettingsFile(const std::string& path);

}  // namespace sandy::client
