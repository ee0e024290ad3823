// The form of a request: the text that an approver reads, and that sandyd binds an approval to.
// Whatever reaches the server is in it, except what a retry changes. That part is dropped, written
// anew by the gateway, or let through only in a shape that cannot change the request's meaning.
#pragma once

#include <string>

#include "gateway/http/message.h"
#include "lib/base/status.h"

namespace sandy::gateway {

// What a form shows in place of a value that differs each time. The first is as long as a UUID, so
// that the lengths within a CBOR body stay right.
inline constexpr absl::string_view kTokenStandIn = "ANY-IDEMPOTENCY-TOKEN-MADE-BY-AN-SDK";
inline constexpr absl::string_view kTimeStandIn = "THE-TIME-AT-WHICH-IT-IS-SENT";

// Whether it is a random UUID in lower case, which is what SDKs use as an idempotency token.
bool IsGeneratedToken(absl::string_view value);

// Drops the headers that only frame a request or tell one attempt from another.
void DropAttemptHeaders(Request& request);

// `shown` is a copy of `sent`, with stand-ins and without what the gateway writes anew. `sent` has
// been through DropAttemptHeaders.
absl::StatusOr<std::string> FormOf(const ServerAddress& server, const Request& sent,
                                   const Request& shown);

absl::Status TooLargeToApprove();

// These take a request with all its body, and with the path and query that will be sent. They
// rewrite it to what may be sent, and give its form.
absl::StatusOr<std::string> EgressForm(const ServerAddress& server, Request& request);
absl::StatusOr<std::string> KubernetesForm(const ServerAddress& server, Request& request);

}  // namespace sandy::gateway
