#pragma once

#include <cstdint>
#include <string>

#include "lib/base/status.h"

namespace sandy::policy {

// An HTTP address, as a policy or a kubeconfig writes it.
struct Endpoint {
  // "http://127.0.0.1:5000", "https://[::1]", "https://a.example".
  static absl::StatusOr<Endpoint> Parse(absl::string_view url);

  // The same, but a path may follow, and with `wildcard` the host may start with "*.".
  static absl::StatusOr<Endpoint> ParseWithPath(absl::string_view url, bool wildcard = false);

  // "HOST:PORT", with no scheme.
  static absl::StatusOr<Endpoint> ParseHostPort(absl::string_view text);

  // Whether the host is "localhost" or a loopback address.
  bool IsLoopback() const;

  bool tls;
  std::string host;  // Lower case, without brackets.
  uint16_t port;
  std::string path;  // Empty, or plain segments with no slash at the end.
};

// "/" and then segments that are not empty, "." or "..", and hold nothing that needs or is an
// escape.
bool IsPlainPath(absl::string_view path);

}  // namespace sandy::policy
