// Masks secrets in a server's settings, so that an error can quote them.
#pragma once

#include <string>

#include <absl/strings/string_view.h>

namespace sandy::config {

// For one argument, or NAME=value.
std::string MaskSetting(absl::string_view word);

}  // namespace sandy::config
