#pragma once

#include <string>

#include "lib/base/status.h"

namespace sandy::gateway {

// `path` with unreserved characters unescaped and all other escapes in upper case. An error if some
// server, after decoding it once or several times, could find other segments in it than those
// between its slashes: so a path that starts with a prefix's segments stays beneath that prefix.
// Only the last segment may be empty. The result fits an Intent.
absl::StatusOr<std::string> CanonicalizePath(absl::string_view path);

}  // namespace sandy::gateway
