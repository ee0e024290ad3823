#pragma once

#include <string>

#include "gateway/aws/catalog.h"
#include "gateway/http/message.h"
#include "lib/base/status.h"

namespace sandy::gateway {

// The protocol in which `request` addresses the endpoint, and so expects its errors.
Protocol ProtocolOf(const Endpoint& endpoint, const Request& request);

// The API operation that AWS will perform for `request`, or an empty name if the catalogue has no
// such operation. An error if AWS could read the request in more than one way.
absl::StatusOr<std::string> NameOperation(const Endpoint& endpoint, const Request& request);

}  // namespace sandy::gateway
