// The one place where the user's programs call libcurl.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "lib/base/status.h"

namespace sandy::client {

// Takes a reply as it arrives. Either function can give false to hang up.
struct ReplyReader {
  using Headers = std::vector<std::pair<std::string, std::string>>;
  std::function<bool(long status, const Headers&)> on_head;
  std::function<bool(absl::string_view)> on_body;
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  std::vector<std::string> headers;  // Each is "Name: value".
  std::string body;
  std::string ca_file;     // Empty for the system's certificate authorities.
  std::string ca_pem;      // If given, these are trusted instead.
  bool use_proxy = true;   // Whether a proxy that the environment names may carry the request.
  absl::Duration timeout;  // For the whole request.
  size_t max_reply_bytes = 0;
  std::string pinned_addresses;  // "HOST:PORT:ADDRESS,ADDRESS", to use in place of a lookup.
  bool head_only = false;        // Hangs up once the reply's headers have come.
  std::string connect_to;        // "HOST:PORT" to dial in place of the URL's.
  // If given, it bounds the lookup and the connection, and a failure of either is UNAVAILABLE.
  absl::Duration connect_timeout;
  // If given, it gets the reply, whose size then has no limit.
  const ReplyReader* reader = nullptr;
};

struct HttpReply {
  long status = 0;
  std::string location;        // Where a redirect leads, as an absolute URL. It is never followed.
  absl::Duration retry_after;  // From the Retry-After header. Zero if there is none.
  std::string body;
  std::string challenge;  // Each WWW-Authenticate header, with a comma after it.
};

// Sends requests one at a time, and reuses a connection when it can.
class HttpClient {
 public:
  HttpClient();

  // A reply with any status is a success. A failure is UNAVAILABLE if no connection could be made,
  // DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED if the reply is too large, CANCELLED, or else ABORTED.
  absl::StatusOr<HttpReply> Send(const HttpRequest& request, const std::stop_token& stop = {});

 private:
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace sandy::client
