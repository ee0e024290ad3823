#pragma once

#include <stop_token>
#include <string>

#include "lib/client/aws_config.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

// A profile's region and unexpired credentials, from the source that the AWS CLI would choose. Keys
// and credential_process are handled here; for all else the AWS CLI is asked.
absl::StatusOr<v1::AwsProfile> ResolveProfile(const std::string& name,
                                              const AwsProfileSettings& settings,
                                              const Environment& environment,
                                              const std::stop_token& stop);

}  // namespace sandy::client
