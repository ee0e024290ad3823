#pragma once

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

namespace sandy {

// One line on stderr, after the program's name. Control characters are escaped.
void Log(absl::string_view message);

// For a failure that has no caller left to tell.
void LogIfError(const absl::Status& status, absl::string_view context);

}  // namespace sandy
