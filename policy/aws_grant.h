// Checks a grant's `aws` block when the policy is loaded.
#pragma once

#include "policy/config_location.h"

namespace sandy::policy {

absl::Status CheckAws(const v1::AwsGrant& aws, const ConfigLocation& location);

}  // namespace sandy::policy
