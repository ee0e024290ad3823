// Writes the files in which sandyd keeps what a run's claims rest on. Such a file is a sequence of
// bodies. Each is the SHA-256 of its content in 64 hex digits, a four-byte little-endian length,
// and a zstd frame of that length. client/evidence/body_index.h reads them, and root never does.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "lib/base/fd.h"
#include "lib/base/limits.h"
#include "lib/base/status.h"

namespace sandy::evidence {

inline constexpr size_t kDigestDigits = 64;
inline constexpr size_t kMaxBodyBytes = 32 * kMiB;       // Of one body, before it is compressed.
inline constexpr size_t kMaxBodyFileBytes = 512 * kMiB;  // After that.

// Not thread-safe.
class BodyWriter {
 public:
  // `file` is empty, and open for appending.
  explicit BodyWriter(UniqueFd file) : file_(std::move(file)) {}

  // Writes `content`, whose digest is `sha256`, unless that was done before. OUT_OF_RANGE past
  // either limit. After any other error, the file ends in a fragment, and nothing more is written.
  absl::Status Add(const std::string& sha256, absl::string_view content);
  // The same, even if it was written before, for a file that is read in order.
  absl::Status Append(const std::string& sha256, absl::string_view content);

  uint64_t bytes() const { return bytes_; }
  int fd() const { return file_.get(); }

 private:
  UniqueFd file_;
  uint64_t bytes_ = 0;
  std::set<std::string> written_;
  absl::Status failure_;
};

}  // namespace sandy::evidence
