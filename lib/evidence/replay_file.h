// The file in which sandyd hands a recording to the gateway of a replay. It is a sequence of
// frames. Each is a ReplayFrame, a gateway.ReplayEntry and the reply's body. A frame with an empty
// entry holds a tool's result, which only sandyd reads.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <string>

#include "lib/base/status.h"

namespace sandy::evidence {

struct ReplayFrame {
  uint32_t entry_bytes = 0;
  uint32_t body_bytes = 0;
};

// A part of that file.
struct ReplaySpan {
  absl::StatusOr<std::string> Read(int file) const {
    std::string bytes(size, '\0');
    const ssize_t count = pread(file, bytes.data(), size, offset);
    if (count != static_cast<ssize_t>(size))
      return absl::InternalError("cannot read the recording");
    return bytes;
  }

  off_t end() const { return offset + static_cast<off_t>(size); }

  off_t offset = 0;
  size_t size = 0;
};

}  // namespace sandy::evidence
