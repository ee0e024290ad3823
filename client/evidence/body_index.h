// Reads the files that lib/evidence/body_file.h describes.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace sandy::evidence {

// Unpacks a file of bodies that arrives in chunks, and holds only one body at a time.
class BodyStream {
 public:
  // `packed` is a zstd frame, for Unpack.
  using Visitor = std::function<absl::Status(const std::string& sha256, absl::string_view packed)>;

  explicit BodyStream(Visitor visit) : visit_(std::move(visit)) {}

  // Visits each body that is now whole. A file may end in a fragment, which is never visited.
  absl::Status Add(absl::string_view chunk);

 private:
  const Visitor visit_;
  std::string unread_;
};

// DATA_LOSS unless the frame holds at most kMaxBodyBytes, with this digest.
absl::StatusOr<std::string> Unpack(const std::string& sha256, absl::string_view packed);

// Bodies by digest, kept compressed in a temporary file that has no name.
class BodyIndex {
 public:
  absl::Status Add(const std::string& sha256, absl::string_view packed);
  bool Has(const std::string& sha256) const { return places_.contains(sha256); }
  absl::StatusOr<std::string> Read(const std::string& sha256) const;

 private:
  struct BodyLocation {
    off_t offset;
    size_t size;
  };

  UniqueFd file_;
  off_t end_ = 0;
  std::map<std::string, BodyLocation> places_;
};

}  // namespace sandy::evidence
