#pragma once

#include <absl/strings/string_view.h>

namespace sandy {

// Why a write is refused. sandyd says this of a body that the gateway has read whole, and the
// gateway of one that streams.
inline constexpr absl::string_view kHoldsMask =
    "the request holds a mask, which would be stored in place of a real secret; leave the masked "
    "values out, and send only what should change";

}  // namespace sandy
