#pragma once

#include <string>

#include <absl/strings/string_view.h>

namespace sandy::policy {

// What to do about an error of protobuf's text parser, as a sentence after a space. It may be
// empty.
std::string HintFor(absl::string_view error);

}  // namespace sandy::policy
