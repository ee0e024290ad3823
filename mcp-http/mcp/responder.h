#pragma once

#include <functional>
#include <string>

#include <absl/time/clock.h>

#include "lib/mcp/json_rpc.h"
#include "mcp-http/http/exchange.h"

namespace sandy::front {

// Answers one POST. A response that comes soon and alone is sent as JSON. If notifications come
// first, or it takes long, it is sent as a stream of events, which proxies do not time out.
class Responder {
 public:
  // Gives the status and any further headers for a response that is sent as JSON.
  using Finisher = std::function<void(const mcp::Json& response, http::Response&)>;

  Responder(http::Exchange& exchange, Finisher finish)
      : exchange_(exchange), finish_(std::move(finish)) {}

  // Each gives false if the client has left.
  bool Add(const std::string& message);
  bool KeepAlive();

  bool has_answered() const { return has_answered_; }
  // For a request that was cancelled, and so gets no response.
  void EndUnanswered();

 private:
  bool WriteEvent(const std::string& text);

  http::Exchange& exchange_;
  const Finisher finish_;
  bool has_answered_ = false;
  absl::Time last_write_ = absl::Now();
};

}  // namespace sandy::front
