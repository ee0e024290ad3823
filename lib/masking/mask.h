// What stands in place of a secret.
#pragma once

#include <string>

#include <absl/strings/string_view.h>

namespace sandy::masking {

inline constexpr absl::string_view kMask = "[masked]";

// "[masked:1a2b3c4d]", which is the same for the same secret and key. Whoever can have a guess
// masked under `key` can confirm that guess, so this is only for values that no request can supply.
std::string TaggedMask(absl::string_view secret, absl::string_view key);

// A mask of exactly `size` bytes: "[masked*****]", or for a short secret "[mas*]".
std::string MaskOfLength(size_t size);

}  // namespace sandy::masking
