#include "gateway/http/path.h"

#include <algorithm>
#include <array>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "gateway/http/uri.h"
#include "gateway/limits.h"
#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

constexpr int kMaxDecodings = 4;

// Slashes, the "%u" escape of some servers, and what Unicode normalisation turns into dots or
// slashes.
constexpr auto kSeparators =
    std::to_array<absl::string_view>({"/", "\\", "%u00", "%U00", "\u2024", "\u2025", "\uFE52",
                                      "\uFE68", "\uFF0E", "\uFF0F", "\uFF3C"});

absl::Status Unclear(absl::string_view what) {
  return absl::InvalidArgumentError(
      absl::StrCat("the path has ", what, ", which servers read in different ways"));
}

// Decodes each well-formed escape, and gives it to `rewrite` for the text to put in its place.
std::string RewriteEscapes(absl::string_view text, std::string (*rewrite)(absl::string_view)) {
  std::string result;
  while (!text.empty()) {
    const auto byte = text.front() == '%' ? PercentDecode(text.substr(0, 3)) : std::nullopt;
    result += byte ? rewrite(*byte) : std::string(1, text.front());
    text.remove_prefix(byte ? 3 : 1);
  }
  return result;
}

absl::Status CheckReading(const std::string& segment) {
  if (std::ranges::any_of(segment, absl::ascii_iscntrl) || ToValidUtf8(segment) != segment) {
    return Unclear("a control character or malformed UTF-8");
  }
  for (const absl::string_view separator : kSeparators) {
    if (absl::StrContains(segment, separator)) {
      return Unclear("a backslash, or an encoded slash or dot");
    }
  }
  // Servers variously drop what follows ";", "?" or "#", and trim spaces.
  const std::string stem = segment.substr(0, segment.find_first_of(";?#"));
  if (stem.empty()) return Unclear("an empty segment");
  if (absl::StrContains(stem, '.') && stem.find_first_not_of(". +") == stem.npos) {
    return Unclear("a dot segment");
  }
  return absl::OkStatus();
}

absl::Status CheckSegment(std::string segment) {
  for (int count = 0; count < kMaxDecodings; ++count) {
    RETURN_IF_ERROR(CheckReading(segment));
    std::string decoded =
        RewriteEscapes(segment, [](absl::string_view byte) { return std::string(byte); });
    if (decoded == segment) return absl::OkStatus();
    segment = std::move(decoded);
  }
  return Unclear("too many layers of escapes");
}

absl::Status CheckPartsOfSegment(const std::string& segment) {
  const std::vector<std::string> parts = absl::StrSplit(segment, "%2F");
  // A server that drops what follows one of these would have a third reading, without later parts.
  for (const absl::string_view end : {";", "%3B", "%3F", "%23", "%25"}) {
    if (parts.size() > 1 && absl::StrContains(segment, end)) {
      return Unclear(R"(an encoded slash in a segment with ";", "?", "#" or "%")");
    }
  }
  for (const std::string& part : parts) RETURN_IF_ERROR(CheckSegment(part));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> CanonicalizePath(absl::string_view path, EncodedSlashes slashes) {
  if (!absl::StartsWith(path, "/") || !PercentDecode(path)) {
    return absl::InvalidArgumentError("the path must be percent-encoded, and start with \"/\"");
  }
  std::string canonical = RewriteEscapes(path, PercentEncode);
  if (canonical.size() > kMaxIntentStringBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("the path exceeds the limit of ", kMaxIntentStringBytes, " bytes"));
  }
  std::vector<std::string> segments = absl::StrSplit(canonical.substr(1), '/');
  if (segments.back().empty()) segments.pop_back();
  for (const std::string& segment : segments) {
    RETURN_IF_ERROR(slashes == EncodedSlashes::kKept ? CheckPartsOfSegment(segment)
                                                     : CheckSegment(segment));
  }
  return canonical;
}

}  // namespace sandy::gateway
