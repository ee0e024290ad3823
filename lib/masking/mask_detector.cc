#include "lib/masking/mask_detector.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "lib/masking/bytes.h"
#include "lib/masking/encoded.h"
#include "lib/masking/pattern.h"

namespace sandy::masking {
namespace {

constexpr size_t kLongestFormBytes = 32;
constexpr int kMaxEncodingDepth = 4;

bool ShowsMask(absl::string_view text) {
  // The last three are "[masked" in base64, for each place in a group of three bytes.
  static const Pattern forms(
      R"((?:\[|%5[Bb]|\\u005[Bb]|&#91;)masked(?:[\]:*]|%5[Dd]|%3[Aa]|%2[Aa]|\\u|&#))"
      R"(|(?:\[|%5[Bb])m(?:a(?:sk?)?)?(?:\*|%2[Aa])(?:\]|%5[Dd]))"
      R"(|W21hc2tlZ[FDC]|ttYXNrZW(?:Rd|Q[6q])|bbWFza2Vk[XOK])");
  return forms.Within(text).has_value();
}

// What is too large or too deep to be unpacked was not packed by the gateway, so it has no mask.
bool HoldsMask(absl::string_view text, int depth, size_t& bytes_left) {
  constexpr ByteSet kEscapedBase64("+/=%\\", /*alphanumeric=*/true);
  if (ShowsMask(text)) return true;
  for (size_t at = 0;
       depth < kMaxEncodingDepth && (at = text.find(kGzipInBase64, at)) != text.npos;) {
    const absl::string_view escaped = text.substr(at, kEscapedBase64.Span(text.substr(at)));
    at += escaped.size();
    const std::string packed =
        absl::StrReplaceAll(escaped, {{"%2B", "+"}, {"%2F", "/"}, {"%3D", "="}, {"\\", ""}});
    const std::optional<Unpacked> inner = Unpack(packed, bytes_left).value_or(std::nullopt);
    if (inner && HoldsMask(inner->text, depth + 1, bytes_left)) return true;
  }
  return false;
}

}  // namespace

bool MaskDetector::Add(absl::string_view piece) {
  const std::string seam = absl::StrCat(tail_, piece.substr(0, kLongestFormBytes));
  size_t bytes_left = kMaxInflatedBytes;
  found_ = found_ || (!piece.empty() && (ShowsMask(seam) || HoldsMask(piece, 0, bytes_left)));
  const absl::string_view latest = piece.size() > kLongestFormBytes ? piece : seam;
  tail_ = std::string(latest.substr(latest.size() - std::min(latest.size(), kLongestFormBytes)));
  return found_;
}

}  // namespace sandy::masking
