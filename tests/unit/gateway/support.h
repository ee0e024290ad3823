#pragma once

#include <string>

#include "sandyd/gateway/aws/catalog.h"
#include "sandyd/gateway/http_parser.h"

namespace sandy::gateway {

// A few hosts and operations of each protocol, in the generated catalogue's format.
const Catalog& SmallCatalog();

// Parses the head of a request, written with bare newlines.
Head HeadFrom(absl::string_view text);

// Parses a request whose head has bare newlines. All that follows the head is the body.
Request RequestFrom(absl::string_view text);

// The endpoint that the request's Host header names.
Endpoint EndpointOf(const Request& request);

}  // namespace sandy::gateway
