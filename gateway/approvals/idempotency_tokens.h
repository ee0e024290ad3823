#pragma once

#include "gateway/approvals/aws_form.h"

namespace sandy::gateway {

// Puts kTokenStandIn in place of each token that an SDK has made up for this operation. A value
// stays if it has another shape or place, or if the request gives the parameter twice.
void HideIdempotencyTokens(const AwsOperation& operation, Request& shown);

}  // namespace sandy::gateway
