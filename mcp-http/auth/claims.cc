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
  if (!IsMeantFor(token, audience)) return refuse("the token is for another audience");
  const std::optional<absl::Time> expiry = TimeClaim(token.claims, "exp");
  if (!expiry) return refuse("the token has no expiry");
  if (*expiry <= now) return refuse("the token has expired");
  if (token.claims.contains("nbf") &&
      TimeClaim(token.claims, "nbf").value_or(absl::InfiniteFuture()) > now + kClockSkew) {
    return refuse("the token is not valid yet");
  }
  if (!policy::IsClaimText(client::StringMember(token.claims, "sub"))) {
    return refuse("the token has no subject of one line and at most 255 bytes");
  }
  // Going on without them could give the user a later grant, which an earlier one should hide.
  if (mcp::Member(token.claims, "_claim_names").contains(settings.groups_claim())) {
    return refuse(
        "the provider left your groups out of the token, as you have too many; it must send only "
        "those that are assigned to Sandy");
  }
  return absl::OkStatus();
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
  user.set_subject(client::StringMember(claims, "sub"));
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
