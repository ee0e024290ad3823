// Identifies the operation of a request to a REST service, including S3.
#pragma once

#include <string>

#include "gateway/aws/catalog.h"
#include "gateway/http/message.h"
#include "lib/base/status.h"

namespace sandy::gateway {

// As NameOperation, by method, path, query keys and headers.
absl::StatusOr<std::string> NameRoute(const Endpoint& endpoint, const Request& request);

// Whether some AWS service takes its operation from a parameter of this name.
bool SelectsOperation(absl::string_view key);

// The refusal of a request that could be read in more than one way.
absl::Status Ambiguous(absl::string_view why);

}  // namespace sandy::gateway
