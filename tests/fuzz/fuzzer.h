#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <absl/strings/string_view.h>

namespace sandy {

inline void Require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "this does not hold: %s\n", property);
  std::abort();
}

}  // namespace sandy

// Makes `function`, which takes an absl::string_view, this program's target.
#define SANDY_FUZZ(function)                                                \
  extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) { \
    function({reinterpret_cast<const char*>(data), size});                  \
    return 0;                                                               \
  }
