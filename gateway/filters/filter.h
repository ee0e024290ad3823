#pragma once

#include <string>

#include <absl/status/status.h>

namespace sandy::gateway {

// One step on a reply's way from the upstream to the script. It sees the body alone, without
// framing.
class Filter {
 public:
  virtual ~Filter() = default;

  // Replaces `piece` with what may go on now. With `last`, that is all that it has held back too.
  // After an error, nothing more may go to the script.
  virtual absl::Status Apply(std::string& piece, bool last) = 0;

  virtual size_t held_bytes() const { return 0; }
};

}  // namespace sandy::gateway
