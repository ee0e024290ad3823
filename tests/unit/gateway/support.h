#pragma once

#include <string>

#include "sandyd/gateway/aws/catalog.h"
#include "sandyd/gateway/message.h"

namespace sandy::gateway {

// A few hosts and operations of each protocol, in the generated catalogue's format.
const Catalog& SmallCatalog();

// Parses a request whose head has bare newlines. All that follows the head is the body.
Request RequestFrom(absl::string_view text);

// The endpoint that the request's Host header names.
Endpoint EndpointOf(const Request& request);

}  // namespace sandy::gateway
