#include "mcp-http/auth/bearer.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "mcp-http/auth/claims.h"

namespace sandy::front {
namespace {

constexpr absl::string_view kBearerScheme = "Bearer ";

}  // namespace

http::Response ResourceMetadata(const Visit& visit) {
  mcp::Json metadata = {{"resource", visit.origin + kMcpPath},
                        {"resource_name", "Sandy"},
                        {"authorization_servers", {visit.settings.issuer()}},
                        {"bearer_methods_supported", {"header"}}};
  for (const std::string& scope : visit.settings.scopes()) {
    metadata["scopes_supported"].push_back(scope);
  }
  return http::Response::Json(200, mcp::Serialize(metadata));
}

bool HasBearer(const Visit& visit) {
  return absl::StartsWithIgnoreCase(visit.request().Header("authorization"), kBearerScheme);
}

absl::StatusOr<v1::RemoteUser> BearerOf(const Visit& visit, Provider& provider) {
  if (!HasBearer(visit)) return absl::UnauthenticatedError("sign in, and send an access token");
  const std::string token(absl::StripAsciiWhitespace(
      visit.request().Header("authorization").substr(kBearerScheme.size())));
  ASSIGN_OR_RETURN(const SignedToken verified, provider.Verify(visit.settings, token));
  return UserOf(verified, visit.settings, visit.settings.audience(), absl::Now());
}

http::Response Challenge(const Visit& visit, const absl::Status& why) {
  std::string challenge =
      absl::StrCat("Bearer resource_metadata=\"", visit.origin, kMetadataPath, kMcpPath, "\"");
  if (!visit.settings.scopes().empty()) {
    absl::StrAppend(&challenge, ", scope=\"", absl::StrJoin(visit.settings.scopes(), " "), "\"");
  }
  mcp::Json body = {{"error_description", Message(why)}};
  if (HasBearer(visit)) {
    challenge += ", error=\"invalid_token\"";
    body["error"] = "invalid_token";
  }
  return http::Response::Json(401, mcp::Serialize(body)).With("WWW-Authenticate", challenge);
}

}  // namespace sandy::front
