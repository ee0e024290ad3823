#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "gateway/http/message.h"
#include "lib/base/status.h"

namespace sandy::gateway {

// The start of an HTTP/1 message, as it arrived.
struct Head {
  std::string method;  // Of a request.
  std::string target;  // Of a request.
  int status = 0;      // Of a response.
  int version = 0;     // 10 or 11.
  Headers headers;
  std::optional<uint64_t> content_length;
  bool chunked = false;
  bool keep_alive = false;

  // The parts of the target before and after "?", still percent-encoded.
  absl::string_view path() const { return absl::string_view(target).substr(0, target.find('?')); }
  absl::string_view query() const { return absl::ClippedSubstr(target, path().size() + 1); }
};

// Parses one HTTP/1 message from bytes that the caller reads. Trailers are dropped. Malformed or
// ambiguously framed input is INVALID_ARGUMENT.
class HttpParser {
 public:
  enum class Kind { kRequest, kResponse, kResponseToHead };

  explicit HttpParser(Kind kind);
  ~HttpParser();

  // Takes what it can from the front of `input`, and appends body bytes to `body`. The call that
  // completes the head takes nothing more.
  absl::Status Feed(std::string& input, std::string& body);

  // The peer closed. That completes a response without a length; all else is cut short (ABORTED).
  absl::Status FeedEnd();

  bool head_done() const;
  bool done() const;
  const Head& head() const;

  class Impl;

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace sandy::gateway
