#pragma once

#include "gateway/aws/catalog.h"
#include "gateway/http/message.h"

namespace sandy::gateway {

// Leaves only the headers that an AWS operation can use, with a fixed User-Agent. Access logs and
// CloudTrail record free text in other headers, and the owner of a shared resource can read those.
void KeepAwsHeaders(Protocol protocol, Request& request);

}  // namespace sandy::gateway
