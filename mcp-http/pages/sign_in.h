// OpenID Connect's authorization-code flow, with PKCE, for the pages' own confidential client. All
// that its second step needs of the first is in a cookie, so any host can take either.
#pragma once

#include "mcp-http/auth/provider.h"
#include "mcp-http/request_context.h"

namespace sandy::front::pages {

// Sends the browser to the provider, to come back to the page that it has asked for.
absl::StatusOr<http::Response> StartSignIn(const RequestContext& context, Provider& provider);

// For the provider's redirect to kSignedInPath. Gives the browser its cookie, and sends it on.
absl::StatusOr<http::Response> FinishSignIn(const RequestContext& context, Provider& provider);

}  // namespace sandy::front::pages
