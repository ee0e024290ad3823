#pragma once

#include <stop_token>
#include <string>

#include "client/credentials/aws_config.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

// Whether a program must run to get the profile's credentials, which might start a login.
bool NeedsHelper(const AwsProfileSettings& settings);

// A profile's unexpired credentials, from the source that the AWS CLI would choose. Keys and
// credential_process are handled here; for all else the AWS CLI is asked.
absl::StatusOr<v1::AwsCredentials> ReadProfileCredentials(const std::string& name,
                                                          const AwsProfileSettings& settings,
                                                          const Environment& environment,
                                                          const std::stop_token& stop);

// Has the AWS CLI assume AWS_ROLE_ARN with the token in AWS_WEB_IDENTITY_TOKEN_FILE.
absl::StatusOr<v1::AwsCredentials> ReadWebIdentityCredentials(const Environment& environment,
                                                              const std::stop_token& stop);

}  // namespace sandy::client
