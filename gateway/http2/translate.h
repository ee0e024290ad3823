// Between the header blocks of HTTP/2 and the heads of HTTP/1.1.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "gateway/http/http_parser.h"
#include "lib/base/status.h"

namespace sandy::gateway {

// Writes one stream's request as exactly one HTTP/1.1 request, the last of its connection. nghttp2
// checks most of this too, but no byte is trusted here to be free of HTTP/1.1's delimiters.
class RequestTranslator {
 public:
  // An invalid field, or one past the size limits, makes the later call of Head fail.
  void AddField(absl::string_view name, absl::string_view value);

  // `ended` says that the stream has no body.
  absl::StatusOr<std::string> Head(bool ended);

  // Frames the next part of the body. Fails if the body is not of the length that it declared.
  absl::StatusOr<std::string> Body(absl::string_view data, bool last);

  bool IsHead() const;

 private:
  absl::Status Add(absl::string_view name, absl::string_view value);

  absl::Status status_;
  size_t bytes_ = 0;
  size_t count_ = 0;
  std::map<std::string, std::string> pseudo_;
  std::string lines_;
  std::optional<uint64_t> body_left_;  // Nothing if the body is chunked.
};

// ":status" and the headers that HTTP/2 permits.
Headers ResponseFields(const Head& head);

}  // namespace sandy::gateway
