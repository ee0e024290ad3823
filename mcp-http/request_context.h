#pragma once

#include <string>

#include "mcp-http/http/exchange.h"
#include "sandy/v1/remote.pb.h"

namespace sandy::front {

// One request, with the settings under which it is served.
struct RequestContext {
  const http::Request& request() const { return exchange.request(); }

  http::Exchange& exchange;
  const v1::FrontSettings& settings;
  std::string origin;  // Where users reach Sandy, with no path: "https://sandy.example.com".
};

// On a 503, it says that nothing was done, so the request can safely be sent again.
inline constexpr const char* kNotStartedHeader = "Sandy-Not-Started";

// The HTTP status for a failure of sandyd, a shim or another host.
int HttpStatusOf(const absl::Status& failure);

// For a request of which nothing has been done. Adds the headers that tell a client when to retry.
http::Response WithRetryAdvice(http::Response refusal);

}  // namespace sandy::front
