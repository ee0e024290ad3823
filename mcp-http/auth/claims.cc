#include "mcp-http/auth/claims.h"

#include <algorithm>
#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "client/common/json.h"
#include "policy/oidc.h"

namespace sandy::front {
namespace {

// For a provider whose clock is ahead. There is no such allowance at a token's end.
constexpr absl::Duration kClockSkew = absl::Minutes(1);
constexpr double kLatestSeconds = 1e11;

std::optional<absl::Time> TimeClaim(const mcp::Json& claims, const char* name) {
  const mcp::Json& seconds = mcp::Member(claims, name);
  if (!seconds.is_number()) return std::nullopt;
  return absl::UnixEpoch() + absl::Seconds(std::clamp(seconds.get<double>(), 0.0, kLatestSeconds));
}

// A provider signs other things with the same keys, such as notices that a user has logged out.
bool IsBearerOrIdToken(const SignedToken& token) {
  const std::string type = absl::AsciiStrToLower(client::StringMember(token.header, "typ"));
  const absl::string_view bare = absl::StripPrefix(type, "application/");
  // A token with `cnf` is only for whoever holds a key, which Sandy does not check.
  return (bare.empty() || bare == "jwt" || bare == "at+jwt") && !token.claims.contains("cnf") &&
         !token.claims.contains("events");
}

absl::Status CheckValidity(const SignedToken& token, const v1::FrontSettings& settings,
                           const std::string& audience, absl::Time now) {
  const auto refuse = absl::UnauthenticatedError;
  if (!IsBearerOrIdToken(token)) return refuse("the token is not a bearer token");
  if (mcp::Member(token.claims, "iss") != settings.issuer()) {
    return refuse("the token is from another issuer");
  }
  if (!IsMeantFor(token, audience)) {
    return refuse("the token is for another audience than " + Quote(audience));
  }
  const std::optional<absl::Time> expiry = TimeClaim(token.claims, "exp");
  if (!expiry) return refuse("the token has no expiry");
  if (*expiry <= now) return refuse(kTokenExpired);
  if (token.claims.contains("nbf") &&
      TimeClaim(token.claims, "nbf").value_or(absl::InfiniteFuture()) > now + kClockSkew) {
    return refuse("the token is not valid yet");
  }
  // Going on without them could give the user a later grant, which an earlier one should hide.
  if (mcp::Member(token.claims, "_claim_names").contains(settings.groups_claim())) {
    return refuse(
        "the provider left your groups out of the token, as you have too many; it must send only "
        "those that are assigned to Sandy");
  }
  return absl::OkStatus();
}

// If an agent's token and an ID token named one person differently, that person could approve their
// own agent's requests. Entra ID and Okta do so in `sub`, and have the lasting id in `oid` or
// `uid`.
absl::StatusOr<std::string> SubjectOf(const mcp::Json& claims, const v1::FrontSettings& settings,
                                      bool is_for_pages) {
  std::string claim = settings.subject_claim();
  if (is_for_pages && !settings.pages_subject_claim().empty())
    claim = settings.pages_subject_claim();
  if (claim.empty() && !is_for_pages && !settings.pages_client_id().empty() &&
      (claims.contains("oid") || claims.contains("uid"))) {
    return absl::UnauthenticatedError(
        "the token names its user in `oid` or `uid` as well as in `sub`; an operator must say "
        "which "
        "counts, with oidc.subject_claim in Sandy's policy");
  }
  std::string subject = client::StringMember(claims, claim.empty() ? "sub" : claim.c_str());
  if (policy::IsClaimText(subject)) return subject;
  return absl::UnauthenticatedError("the token has no subject of one line and at most 255 bytes");
}

}  // namespace

bool IsMeantFor(const SignedToken& token, const std::string& audience) {
  const mcp::Json& named = mcp::Member(token.claims, "aud");
  return named.is_array() ? std::ranges::count(named, mcp::Json(audience)) > 0 : named == audience;
}

absl::StatusOr<v1::RemoteUser> UserOf(const SignedToken& token, const v1::FrontSettings& settings,
                                      const std::string& audience, absl::Time now) {
  RETURN_IF_ERROR(CheckValidity(token, settings, audience, now));
  const mcp::Json& claims = token.claims;
  v1::RemoteUser user;
  user.set_issuer(settings.issuer());
  ASSIGN_OR_RETURN(*user.mutable_subject(),
                   SubjectOf(claims, settings, audience == settings.pages_client_id()));
  user.set_expires_at_ms(absl::ToUnixMillis(TimeClaim(claims, "exp").value_or(now)));
  const mcp::Json& verified = mcp::Member(claims, "email_verified");
  if (settings.name_claim() != "email" || (verified != false && verified != "false")) {
    user.set_name(client::StringMember(claims, settings.name_claim().c_str()));
  }
  // Some providers give a single group as a string.
  const mcp::Json& groups = mcp::Member(claims, settings.groups_claim().c_str());
  for (const mcp::Json& group : groups.is_array() ? groups : mcp::Json::array({groups})) {
    if (group.is_string()) user.add_groups(group.get<std::string>());
  }
  return user;
}

}  // namespace sandy::front
