// Ways of pairing a name with a value that are peculiar to one language: SQL, PHP and cloud-init.
#pragma once

#include "lib/masking/findings.h"
#include "lib/masking/names.h"

namespace sandy::masking {

// `before` and `after` are what surrounds the name. Gives whether it stands in one of these forms.
bool FindInProgramForms(absl::string_view name, NameKind kind, absl::string_view before,
                        absl::string_view after, Findings& findings);

}  // namespace sandy::masking
