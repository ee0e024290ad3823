// Finds AWS actions in a policy that no request can have. A deny_actions entry that is misspelt, or
// has IAM's name for the operation, would otherwise silently deny nothing.
#pragma once

#include <string>
#include <vector>

#include "policy/aws_access.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

inline constexpr absl::string_view kNoSuchAction =
    "matches no AWS operation. Use the service's IAM prefix and the API's own name for the "
    "operation, such as s3:ListObjectsV2 where IAM says s3:ListBucket";

bool MatchesSomeAction(const AwsAccessTable& table, absl::string_view pattern);

std::vector<std::string> UnknownActionWarnings(const v1::Policy& policy,
                                               const AwsAccessTable& table);

}  // namespace sandy::policy
