// What Streamable HTTP requires of a POST's headers. Pure decisions.
#pragma once

#include <optional>

#include "lib/mcp/json_rpc.h"
#include "mcp-http/http/message.h"

namespace sandy::front {

inline constexpr int kHeaderMismatch = -32020;

// Whether the message is of a revision that has no `initialize`, or of one that Sandy does not
// know.
bool IsStatelessMessage(const http::Request& request, const mcp::Json& message);

// Whether only the header names a revision, and Sandy does not know it. `initialize` may name any.
bool NamesUnknownRevision(const http::Request& request, const mcp::Json& message);

// A stateless request repeats its revision, method and name in headers, by which a proxy may route
// or refuse it. An error says which of them is missing or differs from the body.
absl::Status CheckMirroredHeaders(const http::Request& request, const mcp::Json& message);

// The HTTP status with which a stateless request gets this response.
int StatelessStatusOf(const mcp::Json& response);

// Whether the Accept header allows `type`, as it does if there is none.
bool Accepts(const http::Request& request, absl::string_view type);
bool HasJsonBody(const http::Request& request);

}  // namespace sandy::front
