#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <absl/time/time.h>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace sandy::bundle {

// Writes a zip one entry at a time, and holds only its directory in memory. Rather than write one
// that ZipReader would refuse, it fails with OUT_OF_RANGE. Any failure is final.
class ZipWriter {
 public:
  using Sink = std::function<absl::Status(absl::string_view)>;

  // `file` is empty, open for reading and writing, and outlives this. Every entry gets `time`.
  ZipWriter(const UniqueFd& file, absl::Time time);

  absl::Status Add(const std::string& name, absl::string_view content);
  // `produce` passes the content to its argument, in pieces. `bytes` is their total, or 0 if that
  // is not known.
  absl::Status AddPieces(const std::string& name, uint64_t bytes,
                         const std::function<absl::Status(const Sink&)>& produce);

  // Returns the size of the file.
  absl::StatusOr<uint64_t> Finish();

 private:
  uint64_t WrittenBytes() const;

  const UniqueFd& file_;
  const absl::CivilSecond time_;
  std::unique_ptr<void, int (*)(void*)> zip_;
  uint64_t entries_ = 0;
  uint64_t name_bytes_ = 0;
  uint64_t unpacked_bytes_ = 0;
};

}  // namespace sandy::bundle
