#include "lib/masking/collections.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "lib/masking/pattern.h"
#include "lib/masking/value_text.h"
#include "lib/masking/values.h"

namespace sandy::masking {
namespace {

constexpr size_t kMaxItemIndentBytes = 120;
constexpr int kMaxListItems = 32;

absl::string_view ValueOfLine(absl::string_view text) {
  return LeadingQuote(text).empty() ? LineValue(text) : QuotedValue(text);
}

}  // namespace

void FindInMembers(absl::string_view name, NameKind kind, absl::string_view rest,
                   Findings& findings) {
  static const Pattern member(R"( *"?[\w.@-]+"? *[:=] *(\S.*))");
  if (!absl::ConsumePrefix(&rest, "\n") && !absl::ConsumePrefix(&rest, "\r\n")) return;
  const bool has_members =
      absl::EndsWithIgnoreCase(name, "passwords") || absl::EndsWithIgnoreCase(name, "tokens");
  const size_t indent = rest.find_first_not_of(' ');
  // Look no further than the context that streaming keeps, so that the result does not depend on
  // chunk boundaries.
  for (size_t at = 0; at < std::min(rest.size(), kContextBytes / 2);) {
    absl::string_view line = rest.substr(at, rest.find('\n', at) - at);
    at += line.size() + 1;
    if (line.find_first_not_of(' ') != indent || indent == line.npos) return;
    line.remove_prefix(indent);
    if (line[0] == '#' || absl::StartsWith(line, "- -")) continue;
    if (absl::ConsumePrefix(&line, "- ")) {
      FindNamedSecret(InProse(kind), ValueOfLine(line), findings);
      continue;
    }
    const auto value = has_members ? member.AtStart(line) : std::nullopt;
    if (!value) return;
    FindNamedSecret(kind, ValueOfLine(*value), findings);
  }
}

bool FindInNextItem(NameKind kind, absl::string_view rest, Findings& findings) {
  static const Pattern opening(R"(\s*\n *- )");
  const auto dash = opening.AtStart(rest.substr(0, kMaxItemIndentBytes));
  if (!dash) return false;
  const absl::string_view item = ValueOfLine(rest.substr(dash->size()));
  if (!absl::StartsWith(item, "-")) FindNamedSecret(kind, item, findings);
  return true;
}

void FindInList(NameKind kind, absl::string_view items, Findings& findings) {
  items = absl::StripLeadingAsciiWhitespace(items);
  // Go prints a header as "Authorization:[Bearer ...]".
  if (LeadingQuote(items).empty()) {
    const absl::string_view inner = items.substr(0, items.find_first_of("]\n"));
    if (absl::StartsWith(inner, "{")) return;
    FindNamedSecret(kind == NameKind::kCookie ? kind : InProse(kind), inner, findings);
    return;
  }
  for (int count = 0; count < kMaxListItems && !LeadingQuote(items).empty(); ++count) {
    const absl::string_view item = QuotedValue(items);
    FindNamedSecret(kind, item, findings);
    items = absl::ClippedSubstr(items, item.size() + 2 * LeadingQuote(items).size());
    if (!absl::ConsumePrefix(&items, ",")) return;
    items = absl::StripLeadingAsciiWhitespace(items);
  }
}

bool FindInBlock(absl::string_view name, NameKind kind, absl::string_view value,
                 Findings& findings) {
  static const Pattern block_opening(R"([|>][+-]? *\r?\n)");
  const auto opening = block_opening.AtStart(value);
  if (!opening) return false;
  absl::string_view lines = value.substr(opening->size());
  const size_t indent = lines.find_first_not_of(' ');
  while (!lines.empty()) {
    const size_t size = std::min(lines.find('\n'), lines.size());
    const absl::string_view word = absl::StripAsciiWhitespace(lines.substr(0, size));
    if (indent == 0 || lines.find_first_not_of(' ') != indent ||
        word.find_first_of(" :[{") != word.npos) {
      return true;
    }
    FindNamedSecret(kind, word, findings);
    lines = absl::ClippedSubstr(lines, size + 1);
  }
  if (value.end() == findings.text().end()) findings.MarkUnfinished(findings.OffsetOf(name));
  return true;
}

}  // namespace sandy::masking
