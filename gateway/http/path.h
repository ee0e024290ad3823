#pragma once

#include <string>

#include "lib/base/status.h"

namespace sandy::gateway {

// Some APIs, such as GitLab's, put "group%2Fproject" in one segment.
enum class EncodedSlashes { kRefused, kKept };

// Returns `path` with unreserved characters unescaped and all other escapes in upper case. Fails if
// a server that decodes it once or several times could split it into different segments. This
// guarantees that a path under an allowed prefix stays under it. Only the last segment may be
// empty. The result fits in an Intent.
//
// With kKept, "%2F" may stand between two parts that would each pass as a segment. The path then
// has two readings, and policy::DecideEgress judges both.
absl::StatusOr<std::string> CanonicalizePath(absl::string_view path,
                                             EncodedSlashes slashes = EncodedSlashes::kRefused);

}  // namespace sandy::gateway
