// The requests that Sandy makes of a provider, as one OAuth client.
#pragma once

#include <string>

#include "client/common/json.h"
#include "client/oauth/store.h"
#include "client/oauth/web.h"

namespace sandy::oauth {

inline constexpr const char* kDeviceGrant = "urn:ietf:params:oauth:grant-type:device_code";

// The provider's `error` code, such as "invalid_grant", if `failure` is a refusal that had one.
std::string ErrorCodeOf(const absl::Status& failure);

// Each call reads the client from `login`, and stores what it learns there. None can be cancelled,
// because a refresh token that was sent is spent, and its successor must be saved.
class ProviderClient {
 public:
  ProviderClient(Web& web, Login& login, const client::Environment& environment)
      : web_(web), login_(login), environment_(environment) {}

  // Dynamic registration (RFC 7591). An empty `redirect_uri` asks for the device flow.
  absl::Status Register(const std::string& endpoint, const std::string& redirect_uri);

  absl::Status RequestTokens(Form grant);

  // By the refresh token, or by the client's credentials if the login has no user.
  absl::Status Renew();

  // RFC 7009.
  absl::Status Revoke();

  // Posts a form with the client's authentication, and gives the JSON of a successful reply.
  absl::StatusOr<client::Json> Post(const std::string& endpoint, Form form);

 private:
  Web& web_;
  Login& login_;
  const client::Environment& environment_;
};

// A number of seconds in a provider's reply, where some write it as a string. Zero if it is absent.
int64_t SecondsMember(const client::Json& object, const char* key);

}  // namespace sandy::oauth
