// The zip files that a bundle can be. docs/bundles.md states these limits.
#pragma once

#include <cstdint>
#include <string>

#include <absl/strings/string_view.h>

#include "lib/base/fd.h"
#include "lib/base/limits.h"

struct zlib_filefunc64_def_s;

namespace sandy::bundle {

// So that every size and offset has 32 bits.
inline constexpr uint64_t kMaxZipBytes = uint64_t{4000} * kMiB;
inline constexpr uint64_t kMaxEntryBytes = 1024 * kMiB;
inline constexpr uint64_t kMaxEntries = 1'000'000;
inline constexpr uint64_t kMaxBytesOfNames = 128 * kMiB;
inline constexpr size_t kMaxEntryNameBytes = 512;
inline constexpr size_t kMaxEntryDepth = 32;

// The most that a zip of this size may unpack to.
inline uint64_t MaxUnpackedBytes(uint64_t zip_bytes) { return 64 * kMiB + 100 * zip_bytes; }

// Whether this is a relative path of printable UTF-8 within the limits, with no backslash, and no
// part that is empty, "." or "..".
bool IsEntryName(absl::string_view name);

struct ZipDirectory {
  uint64_t entries = 0;
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

inline constexpr size_t kEndRecordBytes = 22;
inline constexpr size_t kZip64RecordsBytes = 76;

// All that follows the central directory of a zip with no comment.
std::string EndRecords(const ZipDirectory& directory, bool zip64);

std::string LittleEndian(uint64_t value, size_t width);
uint64_t FromLittleEndian(absl::string_view bytes);

// Fewer bytes than `size` if the file ends first, or cannot be read.
std::string BytesAt(const UniqueFd& file, uint64_t offset, size_t size);

// Makes minizip open a copy of a UniqueFd, which it is given in place of a path.
void UseDescriptor(zlib_filefunc64_def_s& functions);

}  // namespace sandy::bundle
