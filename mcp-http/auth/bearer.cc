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

http::Response ResourceMetadata(const RequestContext& context) {
  mcp::Json metadata = {{"resource", context.origin + kMcpPath},
                        {"resource_name", "Sandy"},
                        {"authorization_servers", {context.settings.issuer()}},
                        {"bearer_methods_supported", {"header"}}};
  for (const std::string& scope : context.settings.scopes()) {
    metadata["scopes_supported"].push_back(scope);
  }
  return http::Response::Json(200, mcp::Serialize(metadata));
}

bool HasBearer(const RequestContext& context) {
  return absl::StartsWithIgnoreCase(context.request().Header("authorization"), kBearerScheme);
}

absl::StatusOr<v1::RemoteUser> BearerOf(const RequestContext& context, Provider& provider) {
  if (!HasBearer(context)) return absl::UnauthenticatedError("sign in, and send an access token");
  const std::string token(absl::StripAsciiWhitespace(
      context.request().Header("authorization").substr(kBearerScheme.size())));
  ASSIGN_OR_RETURN(const SignedToken verified, provider.Verify(context.settings, token));
  return UserOf(verified, context.settings, context.settings.audience(), absl::Now());
}

http::Response Challenge(const RequestContext& context, const absl::Status& why) {
  std::string challenge =
      absl::StrCat("Bearer resource_metadata=\"", context.origin, kMetadataPath, kMcpPath, "\"");
  if (!context.settings.scopes().empty()) {
    absl::StrAppend(&challenge, ", scope=\"", absl::StrJoin(context.settings.scopes(), " "), "\"");
  }
  mcp::Json body = {{"error_description", Message(why)}};
  if (HasBearer(context)) {
    challenge += ", error=\"invalid_token\"";
    body["error"] = "invalid_token";
  }
  return http::Response::Json(401, mcp::Serialize(body)).With("WWW-Authenticate", challenge);
}

}  // namespace sandy::front
