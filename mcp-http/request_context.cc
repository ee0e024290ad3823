#include "mcp-http/request_context.h"

namespace sandy::front {

int HttpStatusOf(const absl::Status& failure) {
  switch (failure.code()) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kOutOfRange:
      return 400;
    case absl::StatusCode::kUnauthenticated:
      return 401;
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kNotFound:
      return 404;
    case absl::StatusCode::kFailedPrecondition:
      return 409;
    case absl::StatusCode::kResourceExhausted:
      return 429;
    case absl::StatusCode::kUnavailable:
      return 503;
    default:
      return 502;
  }
}

http::Response WithRetryAdvice(http::Response refusal) {
  if (refusal.status == 503) refusal.headers.emplace_back(kNotStartedHeader, "1");
  if (refusal.status == 503 || refusal.status == 429)
    refusal.headers.emplace_back("Retry-After", "2");
  return refusal;
}

}  // namespace sandy::front
