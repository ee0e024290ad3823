// Sandy as an OAuth resource server (RFC 6750 and RFC 9728), as the MCP specification has it.
#pragma once

#include "mcp-http/auth/provider.h"
#include "mcp-http/request_context.h"

namespace sandy::front {

inline constexpr const char* kMcpPath = "/mcp";
inline constexpr const char* kMetadataPath = "/.well-known/oauth-protected-resource";

// Tells a client which provider issues tokens for Sandy.
http::Response ResourceMetadata(const RequestContext& context);

// Whether the request offers an access token, be it valid or not.
bool HasBearer(const RequestContext& context);

// The user whose access token is in the Authorization header. UNAUTHENTICATED if it has none that
// is valid, and UNAVAILABLE if that cannot be told.
absl::StatusOr<v1::RemoteUser> BearerOf(const RequestContext& context, Provider& provider);

// The 401 that sends a client to the provider.
http::Response Challenge(const RequestContext& context, const absl::Status& why);

}  // namespace sandy::front
