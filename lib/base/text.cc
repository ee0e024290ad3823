#include "lib/base/text.h"

#include <algorithm>
#include <array>
#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

namespace sandy {
namespace {

constexpr absl::string_view kReplacement = "\xEF\xBF\xBD";

struct Character {
  char32_t code;
  size_t bytes;
};

bool IsContinuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

// The character at the start of `text`, unless it is cut short, overlong or a surrogate.
std::optional<Character> Decode(absl::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return Character{lead, 1};
  if (lead < 0xC0 || lead >= 0xF8) return std::nullopt;
  const size_t bytes = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (text.size() < bytes) return std::nullopt;
  char32_t code = lead & (0xFFU >> (bytes + 1));
  for (size_t i = 1; i < bytes; ++i) {
    if (!IsContinuation(text[i])) return std::nullopt;
    code = (code << 6) | (text[i] & 0x3F);
  }
  constexpr std::array<char32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};
  if (code < kSmallest[bytes] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
    return std::nullopt;
  }
  return Character{code, bytes};
}

bool IsUnprintable(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string Clean(absl::string_view bytes, bool escape) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const std::optional<Character> next = Decode(bytes);
    if (!next) {
      absl::StrAppend(&text, kReplacement);
    } else if (escape && IsUnprintable(next->code)) {
      absl::StrAppendFormat(&text, "\\u%04x", static_cast<unsigned>(next->code));
    } else {
      text.append(bytes.data(), next->bytes);
    }
    bytes.remove_prefix(next ? next->bytes : 1);
  }
  return text;
}

}  // namespace

std::string ToValidUtf8(absl::string_view bytes) { return Clean(bytes, /*escape=*/false); }

absl::string_view Utf8Prefix(absl::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  size_t end = max_bytes;
  while (end > 0 && max_bytes - end < 3 && IsContinuation(text[end])) --end;
  return text.substr(0, end);
}

std::string Printable(absl::string_view bytes) { return Clean(bytes, /*escape=*/true); }

std::string Displayable(absl::string_view bytes) {
  bytes = absl::StripAsciiWhitespace(bytes);
  std::string text;
  while (!bytes.empty()) {
    const size_t end = std::min(bytes.find_first_of("\n\t"), bytes.size());
    const absl::string_view separator = bytes.substr(end, 1);
    absl::string_view piece = bytes.substr(0, end);
    if (separator == "\n") absl::ConsumeSuffix(&piece, "\r");
    absl::StrAppend(&text, Printable(piece), separator);
    bytes.remove_prefix(end + separator.size());
  }
  return text;
}

std::string Quote(absl::string_view bytes) {
  const absl::string_view shown = Utf8Prefix(bytes, 200);
  return absl::StrCat("\"", Printable(shown), shown.size() < bytes.size() ? "..." : "", "\"");
}

std::string ShellQuote(absl::string_view word) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-./:,@%+", c);
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

}  // namespace sandy
