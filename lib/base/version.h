#pragma once

#include <absl/strings/string_view.h>

namespace sandy {

// The release, such as "0.1.0".
absl::string_view Version();

}  // namespace sandy
