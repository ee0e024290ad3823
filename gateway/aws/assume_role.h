// sts:AssumeRole, whose reply holds keys that the script must not get.
#pragma once

#include <string>

#include "gateway/aws/identities.h"
#include "gateway/http/message.h"

namespace sandy::gateway {

// Returns the RoleArn of a query-protocol request. Fails unless it has exactly one valid RoleArn.
absl::StatusOr<std::string> RequestedRole(const Request& request);

struct AssumedRole {
  Identity identity;
  Response response;  // Rebuilt, with the identity's placeholder keys instead of the real ones.
};

// Extracts the keys from STS's successful reply to `caller`. `role_arn` is what RequestedRole
// returned for the request. Errors never quote the body.
absl::StatusOr<AssumedRole> TakeAssumedKeys(absl::string_view body, const Identity& caller,
                                            const std::string& role_arn);

// The same for a recorded reply, which has the placeholders with which a replay's script will sign.
AssumedRole ReplayAssumedRole(Response recorded, const AwsCall& call, absl::Time now);

}  // namespace sandy::gateway
