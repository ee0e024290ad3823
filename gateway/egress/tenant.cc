#include "gateway/egress/tenant.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "gateway/filters/secret_scanner.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

constexpr absl::string_view kForm = "application/x-www-form-urlencoded";

// Servers and the proxies before them use X-Scope-OrgID, THANOS-TENANT, AccountID, ProjectID,
// tenant_id, org_id and more. No read API has such a word in another parameter or header.
bool NamesTenant(std::string name) {
  constexpr std::array kWords = {"tenant", "orgid", "accountid", "projectid"};
  absl::AsciiStrToLower(&name);
  std::erase_if(name, [](char c) { return !absl::ascii_isalnum(c); });
  return std::ranges::any_of(kWords,
                             [&name](const char* word) { return absl::StrContains(name, word); });
}

absl::Status Refuse(absl::string_view advice) {
  return absl::PermissionDeniedError(
      absl::StrCat("the policy chooses the tenant for this server; ", advice));
}

absl::Status CheckParameters(absl::string_view text) {
  // Older servers also split at a semicolon.
  for (const absl::string_view member : absl::StrSplit(text, absl::ByAnyChar("&;"))) {
    const absl::string_view key = member.substr(0, member.find('='));
    const std::string name = PercentDecode(key).value_or(std::string(key));
    if (NamesTenant(name)) return Refuse("remove the parameter " + Quote(Utf8Prefix(key, 100)));
  }
  return absl::OkStatus();
}

}  // namespace

bool IsQueryForm(const Request& request) {
  return MediaType(request.headers) == kForm && absl::StrContains(request.path, "/api/");
}

absl::Status RemoveTenantChoices(bool holds_form, Request& request) {
  RETURN_IF_ERROR(CheckParameters(request.verbatim_query));
  const std::string type = MediaType(request.headers);
  if (type == kForm || absl::StartsWith(type, "multipart/")) {
    if (!holds_form || IsEncoded(request.headers)) {
      return Refuse(absl::StrCat("send parameters in the URL, or uncompressed as ", kForm));
    }
    RETURN_IF_ERROR(CheckParameters(request.body));
  }
  Headers kept;
  for (const auto& [name, value] : request.headers) {
    if (!NamesTenant(name)) kept.Add(name, value);
  }
  request.headers = std::move(kept);
  return absl::OkStatus();
}

}  // namespace sandy::gateway
