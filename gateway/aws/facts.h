// Extracts from a request what sandyd needs, besides the operation, to authorize it.
#pragma once

#include <string>

#include "gateway/aws/catalog.h"
#include "gateway/http/message.h"
#include "lib/base/status.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

// Gives a call with only `named_accounts`, `buckets`, `options`, `stopped_query` and
// `object_sha256`. `operation` is what NameOperation gave. An error if the request cannot be read,
// or names too much.
absl::StatusOr<AwsCall> FindFacts(const Endpoint& endpoint, absl::string_view host,
                                  const std::string& operation, const Request& request);

// The bucket or access point to which an S3 request is sent. Empty for any other request.
std::string AddressedBucket(const Endpoint& endpoint, const Request& request);

// The bucket from which an S3 request copies. Empty if there is none, or it is an access point.
std::string CopiedBucket(const Request& request);

}  // namespace sandy::gateway
