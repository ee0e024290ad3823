#include "policy/packages.h"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "policy/text_checks.h"
#include "policy/wildcard.h"

namespace sandy::policy {
namespace {

constexpr size_t kMaxNameBytes = 214;  // npm's own limit.

bool IsPackageWord(absl::string_view word, absl::string_view punctuation) {
  return !word.empty() && absl::ascii_isalnum(word[0]) && IsMadeOf(word, punctuation);
}

bool IsExactVersion(absl::string_view version) {
  const size_t dash = version.find('-');
  const std::vector<absl::string_view> numbers = absl::StrSplit(version.substr(0, dash), '.');
  const auto is_number = [](absl::string_view text) {
    return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
  };
  return numbers.size() == 3 && std::ranges::all_of(numbers, is_number) &&
         (dash == absl::string_view::npos || IsPackageWord(version.substr(dash + 1), ".-"));
}

}  // namespace

bool IsPackageName(absl::string_view name) {
  if (name.size() > kMaxNameBytes) return false;
  const size_t expected = absl::ConsumePrefix(&name, "@") ? 2 : 1;
  const std::vector<absl::string_view> parts = absl::StrSplit(name, '/');
  return parts.size() == expected && std::ranges::all_of(parts, [](absl::string_view part) {
           return IsPackageWord(part, "._-");
         });
}

bool IsPackagePattern(absl::string_view pattern) {
  return IsPackageName(absl::StrReplaceAll(pattern, {{"*", "x"}}));
}

std::string PinnedPackageName(absl::string_view text) {
  const size_t at = text.rfind('@');
  if (at == absl::string_view::npos || !IsExactVersion(text.substr(at + 1))) return "";
  return IsPackageName(text.substr(0, at)) ? std::string(text.substr(0, at)) : "";
}

Decision DecideLibrary(const v1::Grant& grant, const std::string& name) {
  const auto& patterns = grant.libraries();
  const auto matches = [&](const std::string& pattern) { return MatchesWildcard(pattern, name); };
  if (patterns.empty() || name == "sandy" ||
      std::any_of(patterns.begin(), patterns.end(), matches)) {
    return {true, ""};
  }
  return {false, absl::StrCat("the grant's scripts may not import ", name,
                              "; an operator can allow it with: libraries: \"", name, "\"")};
}

}  // namespace sandy::policy
