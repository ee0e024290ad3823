// Credentials as they come from clients and grants, checked and put in the gateway's form.
#pragma once

#include <string>

#include "lib/base/status.h"
#include "sandy/internal/gateway.pb.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy {

// Refuses credentials that are not valid in an HTTP header.
absl::StatusOr<gateway::AwsIdentity> ToIdentity(const std::string& profile,
                                                const v1::AwsCredentials& credentials);

absl::StatusOr<gateway::KubernetesCredentials> ToGateway(
    const v1::KubernetesCredentials& credentials);

// The account number that AWS has encoded in access key ids since 2019, or empty.
std::string AccountOfKey(const std::string& access_key_id);

// Truncates and sanitizes a client's reason why a run lacks something, so that it can be shown to
// the script.
std::string ClientReason(absl::string_view text);

}  // namespace sandy
