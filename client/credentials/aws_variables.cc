#include "client/credentials/aws_variables.h"

#include <nlohmann/json.hpp>

#include "client/common/json.h"
#include "lib/credentials/answers.h"

namespace sandy::client {
namespace {

std::pair<std::string, std::string> FirstSet(const Environment& environment,
                                             std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::string value = Variable(environment, name); !value.empty()) return {name, value};
  }
  return {};
}

}  // namespace

std::pair<std::string, std::string> ProfileVariable(const Environment& environment) {
  return FirstSet(environment, {"AWS_PROFILE", "AWS_DEFAULT_PROFILE"});
}

std::pair<std::string, std::string> RegionVariable(const Environment& environment) {
  return FirstSet(environment, {"AWS_REGION", "AWS_DEFAULT_REGION"});
}

bool HasKeyVariables(const Environment& environment) {
  return !Variable(environment, kKeyIdVariable).empty();
}

absl::StatusOr<v1::AwsCredentials> ReadKeyVariables(const Environment& environment) {
  v1::AwsCredentials credentials;
  credentials.set_access_key_id(Variable(environment, kKeyIdVariable));
  credentials.set_secret_access_key(Variable(environment, "AWS_SECRET_ACCESS_KEY"));
  credentials.set_session_token(
      FirstSet(environment, {"AWS_SECURITY_TOKEN", "AWS_SESSION_TOKEN"}).second);
  if (!AreUsable(credentials)) {
    return absl::InvalidArgumentError(
        "AWS_ACCESS_KEY_ID is set, so AWS_SECRET_ACCESS_KEY must be too, and each must be one "
        "word");
  }
  const auto [name, expiration] = FirstSet(environment, {"AWS_CREDENTIAL_EXPIRATION"});
  if (expiration.empty()) return credentials;
  const absl::StatusOr<int64_t> expiry = ParseExpiry({{name, expiration}}, name.c_str());
  RETURN_IF_ERROR(Annotate(expiry.status(), "cannot use the keys in AWS_ACCESS_KEY_ID"));
  credentials.set_expires_at_ms(*expiry);
  return credentials;
}

}  // namespace sandy::client
