// The log on disk: audit.jsonl, and before it the rotated files audit/LAST_SEQ.jsonl.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "sandyd/audit/record.h"

namespace sandy::audit {

std::string LivePath(const std::string& folder);
std::string RotatedPath(const std::string& folder, uint64_t last_seq);

// The last seq of each rotated file.
absl::StatusOr<std::set<uint64_t>> ListRotated(const std::string& folder);

// Returns false to stop reading. The line has no newline, and is valid only during the call.
using LineVisitor = std::function<bool(absl::string_view)>;

// These read the lines between two offsets, each of which must be the start of a line or the end of
// the file. A last line with no newline is skipped, and a line longer than any record is shortened.
// Both return false if `visit` stopped them. `line_start` is set before each visit.
absl::StatusOr<bool> ReadForward(int file, uint64_t from, uint64_t to, const LineVisitor& visit);
absl::StatusOr<bool> ReadBackward(int file, uint64_t to, const LineVisitor& visit,
                                  uint64_t* line_start = nullptr);

// The head of the file's last intact record, or a zero one.
absl::StatusOr<Head> LastHeadOf(int file);

// A position in the log that stays valid across rotations.
struct Position {
  uint64_t after_file = 0;  // The last seq of the rotated file just before this position's file.
  uint64_t offset = 0;
};

// The log as it was at one moment. Files that have been removed since are passed over.
class Snapshot {
 public:
  // `live` is invalid if there is no such file.
  Snapshot(std::string folder, std::vector<uint64_t> rotated, UniqueFd live, uint64_t live_bytes,
           Head head);

  const Head& head() const { return head_; }
  Position end() const { return {rotated_.empty() ? 0 : rotated_.back(), live_bytes_}; }

  // Forward and Backward may skip files that were last written before `since`.
  absl::Status Forward(Position from, absl::Time since, const LineVisitor& visit) const;
  // `line_start` is set before each visit.
  absl::Status Backward(absl::Time since, const LineVisitor& visit, Position& line_start) const;

 private:
  std::string folder_;
  std::vector<uint64_t> rotated_;
  UniqueFd live_;
  uint64_t live_bytes_;
  Head head_;
};

}  // namespace sandy::audit
