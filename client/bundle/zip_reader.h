// Reads a zip that anyone may have made.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace sandy::bundle {

struct ZipEntry {
  std::string name;     // An IsEntryName. A folder's has a "/" after that.
  uint32_t offset = 0;  // Of its packed bytes.
  uint32_t packed_bytes = 0;
  uint32_t bytes = 0;
  uint32_t crc = 0;
  bool deflated = false;
};

// Programs disagree about what an irregular zip holds, so a person could unzip something other than
// what was verified. This accepts only a zip whose entries fill it from end to end, and are
// described alike by their own headers and by the directory.
class ZipReader {
 public:
  // Unpacks nothing. OUT_OF_RANGE past a limit of zip_format.h, and DATA_LOSS for any other fault.
  static absl::StatusOr<ZipReader> Open(UniqueFd file);

  // Sorted by name. A name may be repeated.
  const std::vector<ZipEntry>& entries() const { return entries_; }
  // Null if there is none.
  const ZipEntry* Find(absl::string_view name) const;

  // Passes on at most `entry.bytes`, in pieces. DATA_LOSS unless they are what the entry describes.
  using Sink = std::function<absl::Status(absl::string_view)>;
  absl::Status Read(const ZipEntry& entry, const Sink& take) const;
  // Also DATA_LOSS if it has more than `max_bytes`.
  absl::StatusOr<std::string> ReadWhole(const ZipEntry& entry, size_t max_bytes) const;

 private:
  ZipReader(UniqueFd file, std::vector<ZipEntry> entries)
      : file_(std::move(file)), entries_(std::move(entries)) {}

  UniqueFd file_;
  std::vector<ZipEntry> entries_;
};

}  // namespace sandy::bundle
