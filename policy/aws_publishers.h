#pragma once

#include "policy/aws_request.h"

namespace sandy::policy {

// Whether the request only reads what AWS itself publishes from `account`, such as a Lambda layer.
bool ReadsWhatAwsPublishes(const AwsRequest& request, const std::string& account);

}  // namespace sandy::policy
