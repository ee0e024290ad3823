// The files in a session's output folder that findings cite.
#pragma once

#include <compare>
#include <functional>
#include <string>

#include "lib/base/fd.h"
#include "lib/base/limits.h"
#include "lib/base/status.h"

namespace sandy::report {

// A file as it was when a finding cited it.
struct CitedFile {
  std::string path;  // Relative to the output folder.
  std::string sha256;
  int64_t bytes = 0;

  auto operator<=>(const CitedFile&) const = default;
};

// An excerpt is made from no more than this. It is part of the format.
inline constexpr size_t kDataFileStartBytes = 2 * kMiB;

// A file as it is now.
struct DataFile {
  std::string sha256;  // Of all of it.
  std::string start;   // Its first kDataFileStartBytes, or all of it if it is shorter.
};

// NOT_FOUND, with a reason such as "it was left out of the bundle", if the file is not at hand. One
// path may be asked for with several digests.
using DataFileReader = std::function<absl::StatusOr<DataFile>(const CitedFile&)>;

struct PlainFile {
  UniqueFd fd;
  int64_t bytes;
};

// Follows no link, and does not wait for a pipe's writer. INVALID_ARGUMENT if it is no plain file.
absl::StatusOr<PlainFile> OpenPlain(int folder, const std::string& path);

// Reads a file in the output folder, and follows no link. If it does not have the cited size, it is
// not read, and its digest is empty.
absl::StatusOr<DataFile> ReadDataFile(int output_folder, const CitedFile& cited);

}  // namespace sandy::report
