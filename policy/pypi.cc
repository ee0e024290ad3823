#include "policy/pypi.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "policy/text_checks.h"
#include "policy/wildcard.h"

namespace sandy::policy {
namespace {

constexpr size_t kMaxPypiSpecBytes = 400;
constexpr absl::string_view kPypiSeparators = "._-";

// Lower case, with one hyphen for each run of separators.
std::string FoldSpelling(absl::string_view text) {
  std::string folded;
  for (const char c : text) {
    if (!absl::StrContains(kPypiSeparators, c)) {
      folded += absl::ascii_tolower(c);
    } else if (!absl::EndsWith(folded, "-")) {
      folded += '-';
    }
  }
  return folded;
}

// Takes `lead` and a number from the front of `text`, and gives the number with no leading zeros.
// If they are not both there, it takes and gives nothing.
std::string TakeNumber(absl::string_view& text, absl::string_view lead) {
  absl::string_view rest = text;
  if (!absl::ConsumePrefix(&rest, lead)) return "";
  absl::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
  if (digits.empty()) return "";
  text = rest.substr(digits.size());
  while (digits.size() > 1 && digits[0] == '0') digits.remove_prefix(1);
  return std::string(digits);
}

absl::string_view AfterSeparator(absl::string_view text) {
  return !text.empty() && absl::StrContains(kPypiSeparators, text[0]) ? text.substr(1) : text;
}

// Takes a part such as "-beta.2" from the front of `text`, and gives `normal` and its number.
std::string TakeSuffix(absl::string_view& text, absl::string_view normal,
                       std::initializer_list<absl::string_view> spellings) {
  for (const absl::string_view spelling : spellings) {
    absl::string_view rest = AfterSeparator(text);
    if (!absl::ConsumePrefix(&rest, spelling)) continue;
    text = rest;
    rest = AfterSeparator(rest);
    const std::string number = TakeNumber(rest, "");
    if (!number.empty()) text = rest;
    return absl::StrCat(normal, number.empty() ? "0" : number);
  }
  return "";
}

// To pip, "1.2" and "1.2.0" are one version. `version` is in its normal form.
std::string WithoutTrailingZeros(absl::string_view version) {
  absl::string_view release = version.substr(0, version.find_first_not_of("0123456789.!"));
  absl::ConsumeSuffix(&release, ".");
  const absl::string_view rest = version.substr(release.size());
  while (absl::ConsumeSuffix(&release, ".0")) {
  }
  return absl::StrCat(release, rest);
}

std::string NameWithExtras(const PypiPackage& package) {
  if (package.extras.empty()) return package.name;
  return absl::StrCat(package.name, "[", absl::StrJoin(package.extras, ","), "]");
}

}  // namespace

std::string NormalPypiName(absl::string_view name) {
  const bool is_valid = IsMadeOf(name, kPypiSeparators) && absl::ascii_isalnum(name.front()) &&
                        absl::ascii_isalnum(name.back());
  return is_valid ? FoldSpelling(name) : "";
}

std::string NormalPypiVersion(absl::string_view version) {
  const std::string lower = absl::AsciiStrToLower(version);
  absl::string_view text = absl::StripPrefix(lower, "v");
  std::string normal = TakeNumber(text, "");
  if (normal.empty()) return "";
  if (const std::string first = TakeNumber(text, "!"); !first.empty()) {
    normal = normal == "0" ? first : absl::StrCat(normal, "!", first);
  }
  for (std::string next = TakeNumber(text, "."); !next.empty(); next = TakeNumber(text, ".")) {
    absl::StrAppend(&normal, ".", next);
  }
  std::string pre = TakeSuffix(text, "a", {"alpha", "a"});
  if (pre.empty()) pre = TakeSuffix(text, "b", {"beta", "b"});
  if (pre.empty()) pre = TakeSuffix(text, "rc", {"rc", "c", "preview", "pre"});
  normal += pre;
  const std::string post = TakeNumber(text, "-");
  normal += post.empty() ? TakeSuffix(text, ".post", {"post", "rev", "r"}) : ".post" + post;
  normal += TakeSuffix(text, ".dev", {"dev"});
  if (text.empty()) return normal;
  // A private index may have local versions, such as "1.2+corp.1".
  const std::string local = absl::ConsumePrefix(&text, "+") ? NormalPypiName(text) : "";
  return local.empty() ? "" : absl::StrCat(normal, "+", absl::StrReplaceAll(local, {{"-", "."}}));
}

std::optional<PypiPackage> PypiPackage::Parse(absl::string_view spec) {
  if (spec.size() > kMaxPypiSpecBytes || !absl::ConsumePrefix(&spec, kPypiPrefix)) {
    return std::nullopt;
  }
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(spec, absl::MaxSplits('@', 1));
  const absl::string_view name = parts.first.substr(0, parts.first.find('['));
  PypiPackage package = {.name = NormalPypiName(name), .version = NormalPypiVersion(parts.second)};
  if (absl::string_view extras = parts.first.substr(name.size()); !extras.empty()) {
    if (!absl::ConsumeSuffix(&extras, "]")) return std::nullopt;
    for (const absl::string_view extra : absl::StrSplit(extras.substr(1), ',')) {
      package.extras.insert(NormalPypiName(extra));
    }
  }
  if (package.name.empty() || package.version.empty() || package.extras.contains("")) {
    return std::nullopt;
  }
  return package;
}

std::string PypiPackage::Spec() const {
  return absl::StrCat(kPypiPrefix, NameWithExtras(*this), "@", version);
}

std::string PypiPackage::Identity() const {
  return absl::StrCat(kPypiPrefix, NameWithExtras(*this), "@", WithoutTrailingZeros(version));
}

std::string PypiPackage::Requirement() const {
  return absl::StrCat(NameWithExtras(*this), "==", version);
}

bool IsPypiEntry(absl::string_view entry) {
  if (const std::optional<PypiPackage> one = PypiPackage::Parse(entry)) return one->extras.empty();
  return absl::ConsumePrefix(&entry, kPypiPrefix) &&
         !NormalPypiName(absl::StrReplaceAll(entry, {{"*", "x"}})).empty();
}

bool MatchesPypiEntry(absl::string_view entry, const PypiPackage& package) {
  if (!IsPypiEntry(entry)) return false;
  if (const std::optional<PypiPackage> one = PypiPackage::Parse(entry)) {
    return one->name == package.name &&
           WithoutTrailingZeros(one->version) == WithoutTrailingZeros(package.version);
  }
  return MatchesWildcard(FoldSpelling(entry.substr(kPypiPrefix.size())), package.name);
}

}  // namespace sandy::policy
