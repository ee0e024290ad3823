// One spelling for each JSON value, so that equal arguments have equal hashes.
#pragma once

#include <string>

#include "client/common/json.h"
#include "lib/base/status.h"

namespace sandy::gather {

// Compact, with keys sorted and numbers written as JavaScript does both. INVALID_ARGUMENT for an
// integer whose digits that would change, since it is most likely an id.
absl::StatusOr<std::string> CanonicalJson(const client::Json& value);

}  // namespace sandy::gather
