#include "lib/masking/sql_insert.h"

#include <algorithm>

#include "lib/masking/bytes.h"
#include "lib/masking/findings.h"
#include "lib/masking/pattern.h"

namespace sandy::masking {
namespace {

constexpr ByteSet kInColumnList("_, `\"\\", /*alphanumeric=*/true);

}  // namespace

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

}  // namespace sandy::masking
