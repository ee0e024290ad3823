// Where the AWS CLI would send a profile's requests.
#pragma once

#include <string>

#include "client/credentials/aws_config.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

// The profile `name` of `config` without its credentials: its region, its variant of AWS's
// endpoints, and each setting or variable that names another server. With no name, only the
// variables count.
absl::StatusOr<v1::AwsProfile> DescribeProfile(const std::string& name, const AwsConfig& config,
                                               const Environment& environment);

}  // namespace sandy::client
