// Queries that run on in AWS after the call that started them, and can be stopped by an id.
#pragma once

#include <string>

#include "gateway/aws/catalog.h"
#include "gateway/http/message.h"

namespace sandy::gateway {

// Each takes "service:Operation".
bool StartsQuery(absl::string_view action);

// The id in a successful reply to such an operation. Empty unless there is exactly one.
std::string StartedQuery(Protocol protocol, absl::string_view action, absl::string_view reply);

// The id of the query that a request would stop. Empty unless there is exactly one.
std::string StoppedQuery(Protocol protocol, absl::string_view action, const Request& request);

}  // namespace sandy::gateway
