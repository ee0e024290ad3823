// sts:AssumeRole, whose reply holds keys that the script must not get.
#pragma once

#include <string>

#include "gateway/aws/identities.h"
#include "gateway/http/message.h"

namespace sandy::gateway {

// The one RoleArn of a request that NameOperation took as a query call.
absl::StatusOr<std::string> RequestedRole(const Request& request);

struct AssumedRole {
  Identity identity;
  Response response;  // Written anew, with the identity's placeholder for keys.
};

// Reads the body of STS's successful reply to `caller`, who asked for `role_arn`, a result of
// RequestedRole. An error quotes none of it.
absl::StatusOr<AssumedRole> TakeAssumedKeys(absl::string_view body, const Identity& caller,
                                            const std::string& role_arn);

}  // namespace sandy::gateway
