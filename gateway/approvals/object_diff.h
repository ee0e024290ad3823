#pragma once

#include <string>

#include "gateway/approvals/object_fields.h"

namespace sandy::gateway {

// A unified diff of two lists of lines, without its two file names. Empty if they are equal.
std::string DiffLines(absl::string_view before, absl::string_view after);

// A unified diff of two Kubernetes objects as YAML, without the fields that the server keeps for
// itself. Null stands for no object. Empty if nothing else differs.
absl::StatusOr<std::string> DiffObjects(Json before, Json after);

}  // namespace sandy::gateway
