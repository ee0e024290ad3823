// What a script holds in place of credentials: random, and meaningless outside its run's gateway.
#pragma once

#include <string>

#include <absl/strings/ascii.h>

#include "lib/base/crypto.h"

namespace sandy::placeholder {

inline std::string NewAccessKeyId() {
  return "ASIASANDY" + absl::AsciiStrToUpper(RandomHex(6)).substr(1);
}
inline std::string NewSecretAccessKey() { return RandomHex(20); }
inline std::string NewToken() { return "sandy-placeholder-" + RandomHex(16); }

// Stands for a secret that a user's config binds to some hosts.
inline constexpr absl::string_view kBoundPrefix = "sandy-secret-";
inline constexpr size_t kBoundBytes = kBoundPrefix.size() + 32;
inline std::string NewBound() { return std::string(kBoundPrefix) + RandomHex(16); }

}  // namespace sandy::placeholder
