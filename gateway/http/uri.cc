#include "gateway/http/uri.h"

#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

namespace sandy::gateway {

std::string PercentEncode(absl::string_view text) {
  std::string encoded;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_' || c == '~') {
      encoded += c;
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::optional<std::string> PercentDecode(absl::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      decoded += text[at];
      continue;
    }
    const absl::string_view hex = text.substr(at + 1, 2);
    if (hex.size() != 2 || !absl::ascii_isxdigit(hex[0]) || !absl::ascii_isxdigit(hex[1])) {
      return std::nullopt;
    }
    decoded += absl::HexStringToBytes(hex);
    at += 2;
  }
  return decoded;
}

std::optional<Query> ParseQuery(absl::string_view text) {
  Query query;
  for (const absl::string_view member : absl::StrSplit(text, '&', absl::SkipEmpty())) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(member, absl::MaxSplits('=', 1));
    std::optional<std::string> key = PercentDecode(parts.first);
    std::optional<std::string> value = PercentDecode(parts.second);
    if (!key || !value) return std::nullopt;
    query.push_back({*std::move(key), *std::move(value)});
  }
  return query;
}

std::string FormatQuery(const Query& query) {
  std::string text;
  for (const auto& [key, value] : query) {
    absl::StrAppend(&text, text.empty() ? "" : "&", PercentEncode(key), "=", PercentEncode(value));
  }
  return text;
}

}  // namespace sandy::gateway
