#pragma once

#include <absl/strings/string_view.h>

namespace sandy {

// The refusal for a write that contains a mask. It comes from sandyd if the gateway buffered the
// body, and from the gateway if the body is streamed.
inline constexpr absl::string_view kHoldsMask =
    "the request holds a mask, which would be stored in place of a real secret. Do not just leave "
    "the masked values out, since a call that replaces a whole environment or file would then "
    "delete them. Use a call that changes only your part, or ask an operator to list the read in "
    "masking { unmasked_actions }";

}  // namespace sandy
