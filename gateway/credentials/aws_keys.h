// AWS keys from STS, and from an EC2 instance's metadata service.
#pragma once

#include "gateway/run.h"

namespace sandy::gateway {

// An error quotes nothing of a reply but its status and its error code.
Task<absl::StatusOr<Credentials>> FetchAwsKeys(const SharedState& shared,
                                               const FetchCredentials::AwsKeys& wanted);

}  // namespace sandy::gateway
