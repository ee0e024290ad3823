// Where a model listens, and one HTTP exchange with it.
#pragma once

#include <stop_token>
#include <string>

#include <absl/time/time.h>

#include "client/common/http_client.h"
#include "lib/base/status.h"

namespace sandy::ask {

// A model's URL and API key, checked to be safe to use together.
class Endpoint {
 public:
  // `base` may end in the API's version, in /chat/completions, or in neither. PERMISSION_DENIED if
  // `key` would cross a network in the clear, or if `offline` and the host is not loopback.
  static absl::StatusOr<Endpoint> Of(const std::string& base, std::string key, bool offline);

  const std::string& origin() const { return origin_; }  // "https://host:port", fit to print.
  const std::string& chat_path() const { return chat_path_; }

  // A POST of JSON, or with no `body` a GET. No redirect is followed, and a reply may have 1 MiB.
  // DEADLINE_EXCEEDED after `timeout`, CANCELLED at `stop`, and otherwise ABORTED.
  absl::StatusOr<client::HttpReply> Send(const std::string& path, const std::string& body,
                                         absl::Duration timeout, const std::stop_token& stop) const;

  // Removes the API key from `text`, since some servers echo it. A key shorter than `min_bytes` is
  // left in.
  std::string WithoutKey(absl::string_view text, size_t min_bytes = 1) const;

 private:
  Endpoint() = default;

  std::string origin_;
  std::string chat_path_;
  std::string key_;
  std::string key_header_ = "Authorization: Bearer ";
  bool loopback_ = false;
};

}  // namespace sandy::ask
