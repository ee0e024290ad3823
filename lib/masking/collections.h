// Finds secrets where one name applies to several values, as in a list or a map. Each function
// takes the text that follows the name's separator.
#pragma once

#include "lib/masking/findings.h"
#include "lib/masking/names.h"

namespace sandy::masking {

// The lines beneath a name: the items of a YAML list, or for a name such as "passwords" the members
// of a map or a section. They end at the first line of another form.
void FindInMembers(absl::string_view name, NameKind kind, absl::string_view rest,
                   Findings& findings);

// The item of a YAML list that is on the next line. False if there is none.
bool FindInNextItem(NameKind kind, absl::string_view rest, Findings& findings);

// A list in brackets, from after the opening one.
void FindInList(NameKind kind, absl::string_view items, Findings& findings);

// YAML's "name: |", when the lines beneath it are one word each. Other lines are left to be matched
// by their own names. False if `value` opens no block.
bool FindInBlock(absl::string_view name, NameKind kind, absl::string_view value,
                 Findings& findings);

}  // namespace sandy::masking
