#pragma once

#include <string>

#include "lib/base/status.h"

namespace sandy::gateway {

// Returns `path` with unreserved characters unescaped and all other escapes in upper case. Fails if
// a server that decodes it once or several times could split it into different segments. This
// guarantees that a path under an allowed prefix stays under it. Only the last segment may be
// empty. The result fits in an Intent.
absl::StatusOr<std::string> CanonicalizePath(absl::string_view path);

}  // namespace sandy::gateway
