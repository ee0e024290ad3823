#include "lib/masking/program_forms.h"

#include <algorithm>
#include <vector>

#include <absl/strings/str_split.h>

#include "lib/masking/bytes.h"
#include "lib/masking/pattern.h"
#include "lib/masking/value_text.h"
#include "lib/masking/values.h"

namespace sandy::masking {
namespace {

constexpr ByteSet kInColumnList("_, `\"\\", /*alphanumeric=*/true);

// For a column of INSERT INTO t (user, password) VALUES ('ada', '...'), its text in each row.
std::vector<absl::string_view> InsertedValues(absl::string_view before, absl::string_view after) {
  static const Pattern keyword(R"((?i)\)\s*values\s*\()");
  // A value, with the comma or the brackets that follow it.
  static const Pattern cell(
      R"(\s*(?:'(?:[^'\\\n]|''|\\.)*'|[\w.+-]+(?:\([^()]*\))?)\s*(?:,|\)(?:\s*,\s*\()?))");
  after.remove_prefix(kInColumnList.Span(after.substr(0, kContextBytes)));
  const auto opening = after.empty() || after[0] != ')' ? std::nullopt : keyword.AtStart(after);
  const size_t list = opening ? before.rfind('(') : before.npos;
  if (!opening || list == before.npos) return {};
  after.remove_prefix(opening->size());

  const auto column = std::ranges::count(before.substr(list), ',');
  std::vector<absl::string_view> values;
  for (ptrdiff_t index = 0; const auto text = cell.AtStart(after);) {
    const size_t quote = text->find('\'');
    if (index == column && quote != text->npos) {
      values.push_back(text->substr(quote + 1, text->rfind('\'') - quote - 1));
    }
    if (text->back() == ')') break;
    index = text->back() == '(' ? 0 : index + 1;
    after.remove_prefix(text->size());
  }
  return values;
}

// The string that var_dump or serialize puts after a name.
std::vector<absl::string_view> PhpValues(absl::string_view after) {
  static const Pattern between(R"(\\*"(?:;s:\d+:|\]=>(?:\s|\\+n)*string\(\d+\) ))");
  const absl::string_view next = after.substr(LeadingQuote(after).size(), 3);
  const auto opening = next == ";s:" || next == "]=>" ? between.AtStart(after) : std::nullopt;
  if (!opening) return {};
  return {QuotedValue(after.substr(opening->size()))};
}

// cloud-init's "chpasswd:" has a list with a line such as "root:..." for each user.
std::vector<absl::string_view> ListedPasswords(absl::string_view after) {
  static const Pattern list(R"(:\s+(?:expire: \w+\s+)?list:[ |>-]*\r?\n)");
  static const Pattern login(R"( +(?:- )?[\w.-]+:(\S+))");
  const auto opening = list.AtStart(after.substr(0, kContextBytes / 4));
  if (!opening) return {};
  std::vector<absl::string_view> passwords;
  for (const absl::string_view line :
       absl::StrSplit(after.substr(opening->size(), kContextBytes / 2), '\n')) {
    const auto password = login.AtStart(line);
    if (!password) break;
    if (*password != "RANDOM") passwords.push_back(*password);
  }
  return passwords;
}

}  // namespace

bool FindInProgramForms(absl::string_view name, NameKind kind, absl::string_view before,
                        absl::string_view after, Findings& findings) {
  std::vector<absl::string_view> values =
      name == "chpasswd" ? ListedPasswords(after) : PhpValues(after);
  if (values.empty() && kind >= NameKind::kLikely) values = InsertedValues(before, after);
  for (const absl::string_view value : values) FindNamedSecret(kind, value, findings);
  return !values.empty();
}

}  // namespace sandy::masking
