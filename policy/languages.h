// The languages that a grant allows, and their names in the API.
#pragma once

#include <optional>
#include <string>

#include <absl/strings/string_view.h>

#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

// "shell" for SHELL, and back.
std::string LanguageName(v1::Language language);
std::optional<v1::Language> LanguageFromName(absl::string_view name);

// The language of a script file, by the ending of its name.
std::optional<v1::Language> LanguageOfScript(absl::string_view path);

bool AllowsLanguage(const v1::Grant& grant, v1::Language language);

}  // namespace sandy::policy
