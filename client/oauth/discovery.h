// Finds an MCP server's OAuth provider: the server's challenge, its protected-resource metadata
// (RFC 9728), and then the provider's own (RFC 8414, or OpenID Connect Discovery).
#pragma once

#include <string>
#include <vector>

#include "client/oauth/url.h"
#include "client/oauth/web.h"

namespace sandy::oauth {

// Each endpoint is empty, or a URL within the server's reach.
struct Provider {
  std::string issuer;
  std::string authorization_endpoint;
  std::string token_endpoint;  // Never empty.
  std::string registration_endpoint;
  std::string revocation_endpoint;
  std::string device_endpoint;
  std::vector<std::string> auth_methods;  // Those of the token endpoint. Empty if it lists none.
  bool has_pkce = false;                  // With S256.
  bool has_offline_access = false;        // The scope that asks for a refresh token.
  bool sends_issuer = false;              // As `iss`, in each redirect (RFC 9207).
};

struct Discovered {
  Provider provider;
  std::string resource;             // What the server calls itself (RFC 8707).
  std::vector<std::string> scopes;  // Those that it asks for.
};

absl::StatusOr<Discovered> Discover(Web& web, const Url& server, bool sse);

// What a server is called if it does not say.
std::string DefaultResource(const Url& server);

// Whether `resource` is the server's URL, or a part of its site that holds it. A token for any
// other would be one that this server could use elsewhere.
bool ResourceCovers(const std::string& resource, const Url& server);

// Where an issuer's metadata can be, in the order to try.
std::vector<std::string> MetadataUrlsOf(const Url& issuer);

}  // namespace sandy::oauth
