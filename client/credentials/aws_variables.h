// The AWS_* variables that choose credentials and a region, read as the AWS CLI reads them.
#pragma once

#include <string>
#include <utility>

#include "client/common/environment.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

inline constexpr char kKeyIdVariable[] = "AWS_ACCESS_KEY_ID";
inline constexpr char kWebIdentityVariable[] = "AWS_WEB_IDENTITY_TOKEN_FILE";

// The variable that names a profile, and that name. Both are empty if none does.
std::pair<std::string, std::string> ProfileVariable(const Environment& environment);

// The same for a region.
std::pair<std::string, std::string> RegionVariable(const Environment& environment);

bool HasKeyVariables(const Environment& environment);
absl::StatusOr<v1::AwsCredentials> ReadKeyVariables(const Environment& environment);

}  // namespace sandy::client
