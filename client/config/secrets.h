// A server's settings as they may be shown, in an error.
#pragma once

#include <string>

#include <absl/strings/string_view.h>

namespace sandy::config {

// For one argument, or NAME=value.
std::string MaskSetting(absl::string_view word);

}  // namespace sandy::config
