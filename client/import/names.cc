#include "client/import/names.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "lib/base/text.h"

namespace sandy::importer {
namespace {

constexpr size_t kMaxMadeUpNameBytes = 64;

// Neither kind of name can start with a digit.
std::string JoinedName(absl::string_view text, absl::string_view separator) {
  std::vector<std::string> words = WordsOfName(text);
  if (!words.empty() && absl::ascii_isdigit(words[0][0])) words.insert(words.begin(), "mcp");
  return absl::StrJoin(words, separator);
}

}  // namespace

std::string ServerName(absl::string_view text) {
  return JoinedName(text, "-").substr(0, kMaxMadeUpNameBytes);
}

std::string VariableName(absl::string_view text) {
  return absl::AsciiStrToUpper(JoinedName(text, "_"));
}

std::vector<std::string> WordsOfName(absl::string_view text) {
  std::string lower = absl::AsciiStrToLower(text);
  std::ranges::replace_if(lower, [](char c) { return !absl::ascii_isalnum(c); }, ' ');
  return absl::StrSplit(lower, ' ', absl::SkipEmpty());
}

std::string Abridged(const std::vector<std::string>& names, size_t most) {
  // "and 1 more" would be no shorter than the name.
  if (names.size() <= most + 1) return Printable(absl::StrJoin(names, ", "));
  const auto cut = names.begin() + static_cast<ptrdiff_t>(most);
  return Printable(
      absl::StrCat(absl::StrJoin(names.begin(), cut, ", "), " and ", names.size() - most, " more"));
}

}  // namespace sandy::importer
