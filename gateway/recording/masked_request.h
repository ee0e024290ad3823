// A request as it is kept: masked, and without what differs each time that the same call is made.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "gateway/http/http_parser.h"
#include "lib/masking/rules.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

// The first header. It names the profile, assumed role or context that made the request.
inline constexpr absl::string_view kIdentityHeader = "sandy-identity";

// As much of a request's body as has been read.
struct BodyStart {
  absl::string_view bytes;
  bool is_whole = true;
};

struct MaskedRequest {
  // "METHOD URL", "name: value" lines, an empty line and the body. It is valid UTF-8.
  std::string Text() const;

  std::string method;
  std::string origin;  // "https://host"
  std::string path;
  Query query;      // Sorted.
  Headers headers;  // Sorted, after the identity.
  Query form;       // If the body is a form. `body` is then empty.
  std::string body;
  std::string omission;  // Says what was left out of the body, if anything.
};

// Takes the head as the sandbox sent it, which never holds a credential that the gateway adds.
MaskedRequest MaskRequest(const Intent& intent, const ServerAddress& server, const Head& head,
                          BodyStart body, masking::Rules& rules);

}  // namespace sandy::gateway
