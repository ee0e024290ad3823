#include "policy/languages.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

namespace sandy::policy {

std::string LanguageName(v1::Language language) {
  return absl::AsciiStrToLower(v1::Language_Name(language));
}

std::optional<v1::Language> LanguageFromName(absl::string_view name) {
  v1::Language language = v1::LANGUAGE_UNSPECIFIED;
  v1::Language_Parse(absl::AsciiStrToUpper(name), &language);
  return language == v1::LANGUAGE_UNSPECIFIED ? std::nullopt : std::optional(language);
}

std::optional<v1::Language> LanguageOfScript(absl::string_view path) {
  const auto ends_with = [path](absl::string_view ending) { return absl::EndsWith(path, ending); };
  if (ends_with(".d.ts") || ends_with(".d.mts")) return std::nullopt;
  if (ends_with(".ts") || ends_with(".mts")) return v1::TYPESCRIPT;
  if (ends_with(".py")) return v1::PYTHON;
  if (ends_with(".sh")) return v1::SHELL;
  return std::nullopt;
}

bool AllowsLanguage(const v1::Grant& grant, v1::Language language) {
  return grant.languages().empty() || std::ranges::count(grant.languages(), language) > 0;
}

}  // namespace sandy::policy
