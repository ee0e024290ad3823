#pragma once

#include <string>

#include <absl/status/status.h>

namespace sandy::gateway {

// One step on a reply's way from the upstream to the script. It sees the body alone, without
// framing.
class Filter {
 public:
  virtual ~Filter() = default;

  // Replaces `piece` with the bytes that can be forwarded now. With `last`, that includes
  // everything held back so far. After an error, nothing more may be sent to the script.
  virtual absl::Status Apply(std::string& piece, bool last) = 0;

  virtual size_t held_bytes() const { return 0; }
};

}  // namespace sandy::gateway
