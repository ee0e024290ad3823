#pragma once

#include <string>

#include "client/evidence/keys.h"

namespace sandy::bundle {

// Finds the public keys in what `sandyctl key show` printed, after a person has saved it: in
// UTF-16, indented, quoted in a mail, as JSON, on one line, or among other text. A key whose first
// line starts with "#" is left out. INVALID_ARGUMENT if there is none, or if this is a zip, since a
// bundle must never vouch for itself.
absl::StatusOr<evidence::PublicKeys> ParseKeyFile(absl::string_view bytes);
absl::StatusOr<evidence::PublicKeys> ReadKeyFile(const std::string& path);

}  // namespace sandy::bundle
