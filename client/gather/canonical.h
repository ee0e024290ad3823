// Canonical JSON: one encoding for each value, so that equal arguments have equal hashes.
#pragma once

#include <string>

#include "client/common/json.h"
#include "lib/base/status.h"

namespace sandy::gather {

// Compact JSON, with keys sorted and numbers formatted as JavaScript would. An integer that would
// lose digits that way is INVALID_ARGUMENT, since it is most likely an id.
absl::StatusOr<std::string> CanonicalJson(const client::Json& value);

}  // namespace sandy::gather
