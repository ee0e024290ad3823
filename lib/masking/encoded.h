// Text that is packed inside a value: user data in base64, or a Helm release, which is also
// gzipped.
#pragma once

#include <optional>
#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include "lib/base/limits.h"

namespace sandy::masking {

inline constexpr absl::string_view kGzipInBase64 = "H4sI";
// The most that one value may decompress to, including all values nested in it.
inline constexpr size_t kMaxInflatedBytes = 16 * kMiB;

struct Unpacked {
  std::string text;
  bool was_gzipped = false;
};

// A quick test of the first characters: whether `value` may be text or gzip in base64.
bool MayBePacked(absl::string_view value);

// Nothing if `value` does not hold text. What it inflates is taken from `bytes_left`, and it is an
// error if that is not enough.
absl::StatusOr<std::optional<Unpacked>> Unpack(absl::string_view value, size_t& bytes_left);

std::string Pack(const Unpacked& unpacked);

}  // namespace sandy::masking
