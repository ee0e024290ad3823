// The parameters of a request to AWS, wherever its protocol puts them.
#pragma once

#include "gateway/aws/catalog.h"
#include "gateway/aws/documents.h"
#include "gateway/http/message.h"

namespace sandy::gateway {

// Whether the body of "service:Operation" holds parameters, and not content to store or pass on.
bool BodyHasParameters(Protocol protocol, absl::string_view action);

// Visits the headers, path segments, query and body of a request that NameOperation has named. Of
// an S3 request it leaves out the path and the query, which concern only its own bucket. An error
// if the body cannot be read.
absl::Status ReadParameters(Protocol protocol, absl::string_view action, const Request& request,
                            const FieldVisitor& visit);

}  // namespace sandy::gateway
