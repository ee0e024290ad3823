#include "lib/masking/value_text.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

namespace sandy::masking {
namespace {

constexpr size_t kMaxFieldNameBytes = 32;

bool IsQuote(char c) { return c == '"' || c == '\''; }

// Whether `text`, which follows a comma, a semicolon or an ampersand, starts another field. If not,
// that character is part of the value.
bool StartsField(absl::string_view text) {
  absl::ConsumePrefix(&text, "amp;");
  const auto is_name = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("_-.", c); };
  const size_t size = std::ranges::find_if_not(text, is_name) - text.begin();
  if (size == text.size()) return size == 0;
  if (size == 0) return absl::ascii_isspace(text[0]) || absl::StrContains("\"'\\&{", text[0]);
  if (text[size] != ' ') return text[size] == '=' || text[size] == ':';
  // A connection string has names of several words, such as "Max Pool Size".
  const size_t equals = text.substr(0, kMaxFieldNameBytes).find('=');
  return equals != text.npos && absl::ascii_isupper(text[size + 1]);
}

bool EndsInlineValue(absl::string_view text) {
  switch (text[0]) {
    case '"':
    case '`':
      return true;
    case '\'':
      return text.size() == 1 || !(absl::ascii_isalnum(text[1]) || text[1] == '*');
    case ',':
    case ';':
    case '&':
      return StartsField(text.substr(1)) || absl::StartsWith(text, "&quot;");
    case '<':
      return absl::StartsWith(text, "</");
    case '%':
      return absl::StartsWith(text, "%26");
    case '\\':
      return text.size() == 1 || absl::StrContains("nrtu\"\\", text[1]);
    default:
      return static_cast<unsigned char>(text[0]) <= ' ';
  }
}

// Without the closing brackets of whatever surrounds it.
absl::string_view WithoutStrayBrackets(absl::string_view value) {
  while (!value.empty()) {
    const size_t kind = absl::string_view(")]}>").find(value.back());
    if (kind == value.npos || absl::StrContains(value, "([{<"[kind])) break;
    value.remove_suffix(1);
  }
  return value;
}

}  // namespace

absl::string_view LeadingQuote(absl::string_view text) {
  if (absl::StartsWith(text, "&quot;")) return text.substr(0, 6);
  const size_t mark = text.substr(0, 16).find_first_not_of('\\');
  return text.substr(0, mark != text.npos && IsQuote(text[mark]) ? mark + 1 : 0);
}

bool EndsString(absl::string_view text) {
  text.remove_prefix(LeadingQuote(text).size());
  return text.empty() || text[0] == ' ' || absl::StartsWith(text, ",\"") ||
         absl::StartsWith(text, ", ") ||
         (absl::StrContains("})]", text[0]) && (text.size() == 1 || !absl::ascii_isalnum(text[1])));
}

absl::string_view QuotedValue(absl::string_view text) {
  const absl::string_view quote = LeadingQuote(text);
  text.remove_prefix(quote.size());
  size_t end = 0;
  while (end < text.size() && text[end] != '\n' && !absl::StartsWith(text.substr(end), quote)) {
    // An escape in the value has one backslash more than those that escape the quotation mark.
    const bool is_escape = text[end] == '\\' && quote.back() == '"';
    end += is_escape ? 2 * quote.size() : 1;
  }
  return absl::StripSuffix(text.substr(0, end), "\r");
}

absl::string_view InlineValue(absl::string_view text) {
  // A template's reference may hold spaces.
  if (absl::StartsWith(text, "{{") || absl::StartsWith(text, "${") ||
      absl::StartsWith(text, "$(")) {
    return LineValue(text);
  }
  // So may a placeholder, such as <your token here>.
  if (const size_t close = text.substr(0, kMaxFieldNameBytes).find_first_of(">\n");
      absl::StartsWith(text, "<") && close != text.npos && text[close] == '>' &&
      absl::StrContains(text.substr(0, close), ' ')) {
    return text.substr(0, close + 1);
  }
  size_t end = 0;
  while (end < text.size() && !EndsInlineValue(text.substr(end))) ++end;
  return WithoutStrayBrackets(text.substr(0, end));
}

absl::string_view LineValue(absl::string_view text) {
  text = text.substr(0, text.find('\n'));
  text = absl::StripTrailingAsciiWhitespace(text.substr(0, text.find(" #")));
  if (absl::ConsumeSuffix(&text, " \\") || absl::ConsumeSuffix(&text, ";") ||
      absl::ConsumeSuffix(&text, ",")) {
    return absl::StripTrailingAsciiWhitespace(text);
  }
  return text;
}

}  // namespace sandy::masking
