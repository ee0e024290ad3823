#pragma once

#include <string>

#include "client/common/json.h"
#include "lib/base/status.h"

namespace sandy::client {

// The first document of `text`, with aliases and merge keys resolved. Every scalar is a string, as
// written, so that a name such as 007 survives; only below the key `typed_key` do numbers and
// booleans become JSON's. A fault is INVALID_ARGUMENT, and names a line without quoting it.
absl::StatusOr<Json> ParseYaml(const std::string& text, const std::string& typed_key);

}  // namespace sandy::client
