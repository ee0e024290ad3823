// Between HTTP/1.1 heads and plain messages. What is forwarded is always written anew from the
// parsed values, so the upstream reads exactly what was checked.
#pragma once

#include <string>

#include "gateway/http/http_parser.h"
#include "gateway/http/message.h"
#include "lib/base/status.h"

namespace sandy::gateway {

// Accepts only the plain shape of request that SDKs send, addressed to `server`.
absl::StatusOr<Request> ToRequest(const Head& head, const ServerAddress& server);

// A server that ignores the body of a GET or HEAD would read it as a second, unchecked request.
absl::Status CheckReadHasNoBody(const Head& head);

// Without the headers that concern one connection or that ask a server to change the method.
Headers EndToEndHeaders(const Headers& headers);

std::string FormatRequestHead(const Request& request);
std::string FormatResponseHead(int status, const Headers& headers);

// A whole response with its length. `close` announces that the connection ends after it.
std::string FormatResponse(Response response, absl::string_view request_method, bool close);

// `data` as one chunk, or as none if it is empty; and after it the end of the body, if `last`.
std::string FormatChunk(absl::string_view data, bool last);

}  // namespace sandy::gateway
