#include "mcp-http/mcp/responder.h"

#include <absl/strings/str_cat.h>

#include "client/common/json.h"
#include "mcp-http/mcp/headers.h"

namespace sandy::front {
namespace {

using http::kEventStream;

constexpr absl::Duration kLongestSilence = absl::Seconds(5);

}  // namespace

bool Responder::Add(const std::string& message) {
  // It is written anew, so that whatever a shim sends is one line of JSON.
  const mcp::Json parsed = client::ParseJson(message);
  if (has_answered_ || parsed.is_null()) return false;
  const std::string line = mcp::Serialize(parsed);
  has_answered_ = !parsed.contains("method");
  if (has_answered_ && !exchange_.has_begun()) {
    http::Response response = http::Response::Json(200, line);
    finish_(parsed, response);
    exchange_.Send(response);
    return true;
  }
  if (!WriteEvent(absl::StrCat("event: message\ndata: ", line, "\n\n"))) return false;
  if (has_answered_) exchange_.End();
  return true;
}

bool Responder::KeepAlive() {
  return has_answered_ || absl::Now() - last_write_ < kLongestSilence || WriteEvent(":\n\n");
}

void Responder::EndUnanswered() {
  if (WriteEvent("") && exchange_.has_begun()) return exchange_.End();
  exchange_.Send({202});
}

bool Responder::WriteEvent(const std::string& text) {
  if (!Accepts(exchange_.request(), kEventStream)) return true;
  last_write_ = absl::Now();
  // The second header stops nginx from holding events back.
  return (exchange_.has_begun() ||
          exchange_.Begin({200, {{"Content-Type", kEventStream}, {"X-Accel-Buffering", "no"}}})) &&
         exchange_.Write(text);
}

}  // namespace sandy::front
