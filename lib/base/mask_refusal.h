#pragma once

#include <absl/strings/string_view.h>

namespace sandy {

// Why a write is refused. sandyd says this of a body that the gateway has read whole, and the
// gateway of one that streams.
inline constexpr absl::string_view kHoldsMask =
    "the request holds a mask, which would be stored in place of a real secret. Do not just leave "
    "the masked values out, since a call that replaces a whole environment or file would then "
    "delete them. Use a call that changes only your part, or ask an operator to list the read in "
    "masking { unmasked_actions }";

}  // namespace sandy
