#include "lib/masking/mask.h"

#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/masking/pattern.h"

namespace sandy::masking {
namespace {

constexpr size_t kTagDigits = 8;
constexpr size_t kLongestFormBytes = 32;

}  // namespace

std::string TaggedMask(absl::string_view secret, absl::string_view key) {
  Sha256 hash;
  hash.UpdateField(key);
  hash.UpdateField(secret);
  return absl::StrCat("[masked:", hash.FinishHex().substr(0, kTagDigits), "]");
}

std::string Filler(size_t size) {
  if (size < 2) return std::string(size, '?');
  std::string inner = "masked";
  inner.resize(size - 2, '*');
  return absl::StrCat("[", inner, "]");
}

bool MaskDetector::Add(absl::string_view piece) {
  // The last three are "[masked" in base64, for each place in a group of three bytes.
  static const Pattern forms(
      R"((?:\[|%5[Bb]|\\u005[Bb]|&#91;)masked(?:[\]:*]|%5[Dd]|%3[Aa]|%2[Aa]|\\u|&#))"
      R"(|W21hc2tlZ[FDC]|ttYXNrZW(?:Rd|Q[6q])|bbWFza2Vk[XOK])");
  const std::string seam = absl::StrCat(tail_, piece.substr(0, kLongestFormBytes));
  found_ = found_ || forms.Within(seam) || forms.Within(piece);
  const absl::string_view latest = piece.size() > kLongestFormBytes ? piece : seam;
  tail_ = std::string(latest.substr(latest.size() - std::min(latest.size(), kLongestFormBytes)));
  return found_;
}

}  // namespace sandy::masking
