#include "policy/oidc.h"

#include "policy/endpoint.h"
#include "policy/policy.h"
#include "policy/text_checks.h"

namespace sandy::policy {
namespace {

constexpr size_t kMaxClaimBytes = 255;
constexpr int kMaxFrontHosts = 256;

// Tokens and keys travel to and from these URLs.
absl::Status CheckSignInUrl(const std::string& url, bool may_have_path) {
  const absl::StatusOr<Endpoint> endpoint =
      may_have_path ? Endpoint::ParseWithPath(url) : Endpoint::Parse(url);
  RETURN_IF_ERROR(endpoint.status());
  if (endpoint->tls || endpoint->IsLoopback()) return absl::OkStatus();
  return absl::InvalidArgumentError(Quote(url) + " must be https; plain http is only for loopback");
}

bool IsScope(const std::string& scope) { return IsMadeOf(scope, "-_.:/+@#~"); }

absl::Status CheckPages(const v1::OidcSettings& oidc, const ConfigLocation& location) {
  const v1::PagesClient& pages = oidc.pages();
  RETURN_IF_ERROR(location.Require(IsClaimText(pages.client_id()), "client_id",
                                   "give the id of the pages' client at your provider"));
  RETURN_IF_ERROR(location.Require(
      pages.client_id() != oidc.audience(), "client_id",
      "must differ from `audience`, or a token for the pages would also be one for agents"));
  RETURN_IF_ERROR(location.Require(IsAbsolute(pages.client_secret_file()), "client_secret_file",
                                   "give the absolute path of the file that holds its secret"));
  return location.Each("scopes", pages.scopes(), IsScope,
                       "is not a scope; write one in each entry");
}

absl::Status CheckFrontHosts(const v1::OidcSettings& part, const v1::OidcSettings& whole,
                             const ConfigLocation& location) {
  const auto is_listed_once = [&whole](const std::string& host) {
    return Endpoint::ParseHostPort(host).ok() &&
           std::ranges::count(whole.hosts(), host) +
                   std::ranges::count(whole.retired_hosts(), host) ==
               1;
  };
  constexpr absl::string_view kRule = "is not HOST:PORT, or is listed twice";
  RETURN_IF_ERROR(location.Each("hosts", part.hosts(), is_listed_once, kRule));
  RETURN_IF_ERROR(location.Each("retired_hosts", part.retired_hosts(), is_listed_once, kRule));
  return location.Require(whole.hosts_size() <= kMaxFrontHosts, "hosts",
                          absl::StrCat("there can be at most ", kMaxFrontHosts));
}

template <typename Members>
absl::Status CheckMembers(const Members& members, const ConfigLocation& location) {
  const auto is_exact = [](const std::string& entry) {
    return IsClaimText(entry) && !absl::StrContains(entry, '*') &&
           absl::StripAsciiWhitespace(entry) == entry;
  };
  constexpr absl::string_view kRule = "is not a claim's exact text; `*` is not allowed here";
  RETURN_IF_ERROR(location.Each("oidc_groups", members.oidc_groups(), is_exact, kRule));
  return location.Each("oidc_subjects", members.oidc_subjects(), is_exact, kRule);
}

}  // namespace

absl::Status CheckOidc(const v1::OidcSettings& part, const v1::OidcSettings& earlier,
                       const ConfigLocation& location) {
  v1::OidcSettings whole = earlier;
  whole.MergeFrom(part);
  RETURN_IF_ERROR(location.Require(!whole.issuer().empty(), "issuer",
                                   "give your provider's URL, as its tokens' `iss` has it"));
  RETURN_IF_ERROR(location.Check("issuer", CheckSignInUrl(whole.issuer(), true)));
  RETURN_IF_ERROR(location.Require(IsClaimText(whole.audience()), "audience",
                                   "give the `aud` that your provider puts in tokens for Sandy"));
  RETURN_IF_ERROR(location.Require(
      IsMadeOf(whole.front_user(), "-_.@$") && whole.front_user() != "root" &&
          ParseId(whole.front_user()) != 0U,
      "front_user", "give the name or uid of the unprivileged account that runs sandy-mcp-http"));
  if (!whole.url().empty())
    RETURN_IF_ERROR(location.Check("url", CheckSignInUrl(whole.url(), false)));
  for (const auto& [field, is_given, claim] :
       {std::tuple("groups_claim", part.has_groups_claim(), part.groups_claim()),
        std::tuple("subject_claim", !part.subject_claim().empty(), part.subject_claim()),
        std::tuple("name_claim", part.has_name_claim(), part.name_claim())}) {
    RETURN_IF_ERROR(
        location.Require(!is_given || IsClaimText(claim), field, "give a claim's name"));
  }
  RETURN_IF_ERROR(
      location.Each("scopes", part.scopes(), IsScope, "is not a scope; write one in each entry"));
  if (whole.has_pages()) RETURN_IF_ERROR(CheckPages(whole, location.Enter("pages")));
  for (int i = 0; i < part.local_account_size(); ++i) {
    const v1::LocalAccount& account = part.local_account(i);
    const ConfigLocation inner = location.Enter("local_account", i);
    RETURN_IF_ERROR(inner.Require(IsClaimText(account.user()), "user", "give a name or a uid"));
    RETURN_IF_ERROR(inner.Each("subjects", account.subjects(), IsClaimText, "is not a subject"));
  }
  return CheckFrontHosts(part, whole, location);
}

void FillOidc(v1::OidcSettings& whole) {
  if (!whole.has_groups_claim()) whole.set_groups_claim("groups");
  if (!whole.has_name_claim()) whole.set_name_claim("email");
}

absl::Status CheckRemoteNames(const v1::Grant& grant, const ConfigLocation& location) {
  RETURN_IF_ERROR(CheckMembers(grant, location));
  return CheckMembers(grant.approvers(), location.Enter("approvers"));
}

bool NamesRemoteUsers(const v1::Grant& grant) {
  return !grant.oidc_groups().empty() || !grant.oidc_subjects().empty();
}

std::set<std::string> RemoteGroupsIn(const v1::Policy& policy) {
  std::set<std::string> groups;
  for (const v1::Grant& grant : policy.grant()) {
    groups.insert(grant.oidc_groups().begin(), grant.oidc_groups().end());
    groups.insert(grant.approvers().oidc_groups().begin(), grant.approvers().oidc_groups().end());
  }
  return groups;
}

bool IsClaimText(const std::string& text) {
  return !text.empty() && text.size() <= kMaxClaimBytes && Printable(text) == text;
}

}  // namespace sandy::policy
