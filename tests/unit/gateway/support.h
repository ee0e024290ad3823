#pragma once

#include <string>

#include "gateway/aws/catalog.h"
#include "gateway/http/http_parser.h"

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
