#include "lib/masking/mask.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"

namespace sandy::masking {
namespace {

constexpr size_t kTagDigits = 8;

}  // namespace

std::string TaggedMask(absl::string_view secret, absl::string_view key) {
  Sha256 hash;
  hash.UpdateField(key);
  hash.UpdateField(secret);
  return absl::StrCat("[masked:", hash.FinishHex().substr(0, kTagDigits), "]");
}

std::string MaskOfLength(size_t size) {
  if (size < 3) return std::string(size, '?');
  // A shortened mask always has an asterisk, since "[mask]" is common in source code.
  constexpr absl::string_view kWord = "masked";
  std::string inner(size < kMask.size() ? kWord.substr(0, std::min(size - 3, size_t{4})) : kWord);
  inner.resize(size - 2, '*');
  return absl::StrCat("[", inner, "]");
}

}  // namespace sandy::masking
