#include "policy/masking.h"

#include <fnmatch.h>

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "policy/text_checks.h"

namespace sandy::policy {
namespace {

constexpr size_t kMaxMaskedNameBytes = 100;

bool IsMaskedName(const std::string& text) {
  return text.size() <= kMaxMaskedNameBytes && std::ranges::any_of(text, absl::ascii_isalpha) &&
         IsMadeOf(text, "_-.");
}

// Admits no character but `*` that fnmatch treats specially.
bool IsAction(const std::string& text) {
  return (text == "*" || text.find_first_of(": ") != std::string::npos) &&
         std::ranges::all_of(
             text, [](char c) { return absl::ascii_isprint(c) && !absl::StrContains("?[]\\", c); });
}

// A script chooses the URL's path, so the pattern's host part must match the host itself, not text
// in the path.
bool Matches(const std::string& pattern, const std::string& action, int flags) {
  const auto matches = [flags](const std::string& wanted, const std::string& text) {
    return fnmatch(wanted.c_str(), text.c_str(), flags) == 0;
  };
  const auto before_path = [](const std::string& text) { return text.substr(0, text.find('/')); };
  return matches(pattern, action) && matches(before_path(pattern), before_path(action));
}

}  // namespace

absl::Status CheckMasking(const v1::MaskingGrant& masking, const ConfigLocation& location) {
  constexpr absl::string_view kName =
      "is not a name such as PUBLIC_TOKEN: use letters, digits and _-. and no wildcard";
  RETURN_IF_ERROR(location.Each("secret_names", masking.secret_names(), IsMaskedName, kName));
  RETURN_IF_ERROR(location.Each("plain_names", masking.plain_names(), IsMaskedName, kName));
  return location.Each("unmasked_actions", masking.unmasked_actions(), IsAction,
                       R"(is not an action such as "s3:GetObject", "get configmaps", )"
                       R"("GET docs.internal:443/*" or "tool read_file")");
}

bool IsUnmasked(const v1::Grant& grant, const std::string& action) {
  const auto& patterns = grant.masking().unmasked_actions();
  return !absl::StrContains(action, '\0') &&
         std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
           // AWS's actions are the only ones without a space, and the only ones that ignore case.
           const bool is_aws = !absl::StrContains(action, ' ');
           // So that "s3:*" or "*:Get*" cannot match a URL that a script made up.
           if (pattern != "*" && is_aws == absl::StrContains(pattern, ' ')) return false;
           return Matches(pattern, action, is_aws ? FNM_CASEFOLD : 0);
         });
}

}  // namespace sandy::policy
