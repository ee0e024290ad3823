// Errors of the gateway's own, in the shape that a service's SDK client parses.
#pragma once

#include <string>

#include "gateway/aws/catalog.h"
#include "gateway/filters/secret_scanner.h"
#include "gateway/http/message.h"

namespace sandy::gateway {

// `code` becomes the exception's name, and holds only letters, digits and dots.
Response ErrorResponse(Protocol protocol, int status, absl::string_view code,
                       absl::string_view message);

// A 403 under the protocol's usual code for a denial, which no SDK retries.
Response RefusalResponse(Protocol protocol, absl::string_view message);

// The code of a service's error, or an empty one if it has none that ErrorResponse could take.
std::string ErrorCode(const Response& response);

// AWS's authentication errors quote the access key id and the whole canonical request, with its
// session token. This returns `error` without any header that reveals a secret. If the body reveals
// one or is compressed, it returns a substitute error with the same status and code.
Response SafeError(const SecretScanner& scanner, Protocol protocol, Response error);

}  // namespace sandy::gateway
