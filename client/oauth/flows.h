// The two ways in which a person approves a login. Each ends with the tokens in the Login.
#pragma once

#include "client/oauth/discovery.h"
#include "client/oauth/provider_client.h"
#include "client/oauth/redirect.h"

namespace sandy::oauth {

struct Flow {
  const Provider& provider;
  const Login& login;  // The one that `client` works on.
  ProviderClient& client;
  Web& web;
  const Say& say;
};

// The authorization-code grant with PKCE. A pasted address is read from `input`.
absl::Status AuthorizeInBrowser(const Flow& flow, const RedirectReceiver& receiver, int input);

// The device grant (RFC 8628).
absl::Status AuthorizeWithDeviceCode(const Flow& flow);

// The S256 challenge for a PKCE verifier (RFC 7636).
std::string ChallengeFor(const std::string& verifier);

// The code in a redirect's query, once its issuer is checked (RFC 9207).
absl::StatusOr<std::string> CodeIn(const Form& redirect, const Provider& provider);

}  // namespace sandy::oauth
