#pragma once

#include <cstdint>
#include <string>

#include "lib/base/status.h"

namespace sandy::policy {

// An address that a policy spells out: "http://127.0.0.1:5000", "https://[::1]",
// "https://a.example".
struct Endpoint {
  static absl::StatusOr<Endpoint> Parse(absl::string_view url);

  bool tls;
  std::string host;  // Lower case, without brackets.
  uint16_t port;
};

}  // namespace sandy::policy
