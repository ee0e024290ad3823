#pragma once

#include <string>

#include "gateway/approvals/object_secrets.h"

namespace sandy::gateway {

// Gives the body of an update or a patch with a real value in place of each mask. Only the strings
// that hold masks change. `live` is the masked object, against which a JSON patch's paths are read.
// NOT_FOUND if `secrets` lack one of the masks at its field, and then more objects might have it.
absl::StatusOr<std::string> RestoreMasks(ObjectSecrets& secrets, const Json& live,
                                         absl::string_view media_type, absl::string_view body);

}  // namespace sandy::gateway
