// Values that follow their names in text: NAME=value, "name": "value", --name value, and the like.
#pragma once

#include <absl/strings/string_view.h>

#include "lib/masking/findings.h"
#include "lib/masking/names.h"

namespace sandy::masking {

// The whole name of which the byte at `offset` is a part. It starts no earlier than `floor`.
absl::string_view NameAround(absl::string_view text, size_t offset, size_t floor);

// Finds the value that goes with `name`, which is a part of the findings' text.
void FindAssignedSecret(absl::string_view name, NameKind kind, Findings& findings);

struct Assignment {
  absl::string_view name;
  absl::string_view value;
};

// Returns the name and the value if `line` is only a name and a one-word value. Otherwise both are
// empty.
Assignment WholeLineAssignment(absl::string_view line);

// Whether `line` gives a value whose name may be on the next line.
bool IsValueAwaitingName(absl::string_view line);

}  // namespace sandy::masking
