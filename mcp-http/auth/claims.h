// What a token says, once its signature is known to be the provider's. Pure decisions.
#pragma once

#include <string>

#include <absl/time/time.h>

#include "mcp-http/auth/key_set.h"
#include "sandy/v1/remote.pb.h"

namespace sandy::front {

inline constexpr const char* kTokenExpired = "the token has expired";

// Whether the token's `aud` is, or includes, `audience`.
bool IsMeantFor(const SignedToken& token, const std::string& audience);

// The user for whom the token stands. UNAUTHENTICATED unless it is from the policy's issuer, is
// meant for `audience`, and is valid at `now`. No message quotes any of the token.
absl::StatusOr<v1::RemoteUser> UserOf(const SignedToken& token, const v1::FrontSettings& settings,
                                      const std::string& audience, absl::Time now);

}  // namespace sandy::front
