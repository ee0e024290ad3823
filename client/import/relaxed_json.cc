#include "client/import/relaxed_json.h"

#include <iconv.h>

#include <algorithm>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "client/config/document.h"

namespace sandy::importer {
namespace {

// PowerShell and Notepad write UTF-16 with a byte order mark, which iconv reads.
absl::StatusOr<std::string> FromUtf16(std::string bytes) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    return absl::InvalidArgumentError("this is UTF-16 text; save it as UTF-8");
  }
  const absl::Cleanup release = [converter] { iconv_close(converter); };
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  if (iconv(converter, &in, &unread, &out, &room) == static_cast<size_t>(-1)) {
    return absl::InvalidArgumentError("this is damaged UTF-16 text; save it again as UTF-8");
  }
  text.resize(text.size() - room);
  return text;
}

// The length of the string that `text` starts with, including its quotes.
size_t StringLength(absl::string_view text) {
  size_t at = 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at + 1;
}

// The length of the comment, fence or space that `text` starts with, or zero.
size_t FillerLength(absl::string_view text) {
  if (absl::StartsWith(text, "//") || absl::StartsWith(text, "```")) {
    return std::min(text.find_first_of("\r\n"), text.size());
  }
  if (absl::StartsWith(text, "/*")) {
    // One that is never closed is kept whole, for the parser to refuse.
    const size_t end = text.find("*/", 2);
    return end == absl::string_view::npos ? 0 : end + 2;
  }
  if (absl::StartsWith(text, "\xC2\xA0")) return 2;
  return absl::ascii_isspace(text[0]) ? 1 : 0;
}

// Overwrites what JSON does not allow with spaces, so that everything else keeps its place.
void BlankExtras(std::string& text) {
  char previous = '[';
  char* comma = nullptr;  // The last token, if that is a comma after a value.
  for (size_t at = 0; at < text.size();) {
    const absl::string_view rest = absl::string_view(text).substr(at);
    if (const size_t filler = FillerLength(rest); filler > 0) {
      std::replace_if(&text[at], &text[at + filler], [](char c) { return c != '\n'; }, ' ');
      at += filler;
      continue;
    }
    if (absl::StartsWith(rest, "/*")) return;
    const char token = rest[0];
    if (comma != nullptr && (token == '}' || token == ']')) *comma = ' ';
    comma = token == ',' && !absl::StrContains("[{,:", previous) ? &text[at] : nullptr;
    previous = token;
    at += token == '"' ? StringLength(rest) : 1;
  }
}

}  // namespace

absl::StatusOr<client::Json> ParseRelaxedJson(absl::string_view bytes) {
  std::string text(absl::StripPrefix(bytes, "\xEF\xBB\xBF"));
  if (absl::StartsWith(bytes, "\xFF\xFE") || absl::StartsWith(bytes, "\xFE\xFF")) {
    ASSIGN_OR_RETURN(text, FromUtf16(std::move(text)));
  }
  BlankExtras(text);
  if (absl::StartsWith(absl::StripLeadingAsciiWhitespace(text), "\"")) {
    text = "{" + text + "}";
    BlankExtras(text);
  }
  return config::ParseDocument(text);
}

}  // namespace sandy::importer
