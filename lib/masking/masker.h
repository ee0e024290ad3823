#pragma once

#include <cstdint>
#include <string>

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

namespace sandy::masking {

// Masks one body, of one format, that arrives in pieces.
class Masker {
 public:
  virtual ~Masker() = default;

  // Appends to `out` all that can be passed on so far, and with `last` all the rest. An error means
  // that the body is not of the format; what was not yet appended must then not be passed on.
  virtual absl::Status Add(absl::string_view piece, bool last, std::string& out) = 0;

  // How many secrets it has masked.
  virtual uint64_t count() const = 0;

  // How much of the body it has in memory.
  virtual size_t held_bytes() const = 0;
};

}  // namespace sandy::masking
