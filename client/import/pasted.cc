#include "client/import/pasted.h"

#include <re2/re2.h>

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/masking/known_secrets.h"
#include "lib/masking/values.h"

namespace sandy::importer {
namespace {

using masking::NameKind;

constexpr LazyRE2 kReferenceForm = {R"(\$\{([A-Z][A-Z0-9_]*)\})"};
constexpr LazyRE2 kStandInForms = {
    R"(\$\{|\{\{|<[^<>]+>|^[{\[][\w -]*[A-Za-z][\w -]*[}\]]$|\*\*\*|\.\.\.|…|^%\w+%)"
    R"(|(^|[^A-Za-z])(YOUR|[Yy]our([^a-z]|$)))"
    R"(|(?i:xxxx|^xxx$|[-_ ]here$|path[/\\]+to[/\\]|(users|home)[/\\]+user_?name\b)"
    R"(|^(change|replace)[-_ ]?me\b|^(insert|replace|enter|paste)[-_ ]|^placeholder$))"};

// Under a name such as SPACE_KEY, a shorter value is more likely to be a setting.
constexpr size_t kMinPastedKeyBytes = 10;
// In a URL's path, a shorter word with a digit is more likely to be a product's name.
constexpr size_t kMinPathTokenBytes = 16;

masking::Finder& PastedSecretFinder() {
  thread_local masking::Finder finder;
  return finder;
}

std::vector<std::string> SecretsAmong(const std::vector<std::string>& words) {
  return masking::FindSettingSecrets(words, PastedSecretFinder());
}

}  // namespace

std::string Reference(absl::string_view name) { return absl::StrCat("${", name, "}"); }

std::string ReferencedVariable(absl::string_view text) {
  std::string name;
  return RE2::FullMatch(std::string(text), *kReferenceForm, &name) ? name : "";
}

std::vector<std::string> VariablesIn(absl::string_view text) {
  std::vector<std::string> names;
  re2::StringPiece rest(text.data(), text.size());
  for (std::string name; RE2::FindAndConsume(&rest, *kReferenceForm, &name);) names.push_back(name);
  return names;
}

bool IsStandIn(absl::string_view value) {
  return RE2::PartialMatch(std::string(value), *kStandInForms);
}

bool IsCredentialName(absl::string_view name) {
  return PastedSecretFinder().Classify(name) >= NameKind::kLikely;
}

bool IsWithheld(absl::string_view name, absl::string_view value) {
  if (IsStandIn(value) || !SecretsAmong({absl::StrCat(name, "=", value)}).empty()) return true;
  if (!IsCredentialName(name)) return name == "AWS_ACCESS_KEY_ID";
  const bool is_sure = PastedSecretFinder().Classify(name) > NameKind::kLikely;
  return value.empty() ||
         (!masking::IsPlainSetting(value) && (is_sure || value.size() >= kMinPastedKeyBytes));
}

bool IsHeaderWithheld(absl::string_view name, const std::string& value) {
  std::string rest = value;
  if (RE2::GlobalReplace(&rest, *kReferenceForm, " ") > 0) {
    return IsStandIn(rest) || !SecretsAmong({rest}).empty();
  }
  return value.empty() || absl::StrContains(value, '{') || IsCredentialName(name) ||
         PastedSecretFinder().Classify(name) == NameKind::kLogin || IsWithheld(name, value);
}

size_t FindSecretArgument(const std::vector<std::string>& arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    // The one before may be an option that names it, and holds no secret itself.
    if (!SecretsAmong({i > 0 ? arguments[i - 1] : "", arguments[i]}).empty()) return i;
  }
  return arguments.size();
}

bool UrlHoldsSecret(const std::string& url) {
  const std::string address = url.substr(0, url.find_first_of("?#"));
  return std::ranges::any_of(SecretsAmong({url}), [&address](const std::string& secret) {
    return secret.size() >= kMinPathTokenBytes || !absl::StrContains(address, secret) ||
           absl::StrContains(address, secret + "@");
  });
}

std::string SchemeOf(absl::string_view value) {
  const size_t space = value.find(' ');
  if (space == absl::string_view::npos || !masking::IsScheme(value.substr(0, space))) return "";
  const bool is_named = absl::StartsWith(value.substr(space + 1), "token=");
  return absl::StrCat(value.substr(0, space + 1), is_named ? "token=" : "");
}

}  // namespace sandy::importer
