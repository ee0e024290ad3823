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

// Two offsets in a file, each of which is the start of a line or the end of the file.
struct Span {
  uint64_t from;
  uint64_t to;
};

// These read a span's lines. A last line with no newline is skipped, and a line longer than any
// record is shortened. Both return false if `visit` stopped them. `line_end`, which is after the
// newline, and `line_start` are set before each visit.
absl::StatusOr<bool> ReadForward(int file, Span span, const LineVisitor& visit,
                                 uint64_t* line_end = nullptr);
absl::StatusOr<bool> ReadBackward(int file, Span span, const LineVisitor& visit,
                                  uint64_t* line_start = nullptr);

// The head of the file's last intact record, or a zero one.
absl::StatusOr<Head> LastHeadOf(int file);

// A position in the log that stays valid across rotations.
struct Position {
  uint64_t after_file = 0;  // The last seq of the rotated file just before this position's file.
  uint64_t offset = 0;
};

class Index;

// What a reader wants, so that parts of the log can be skipped. It may still be given other lines.
struct Wanted {
  absl::Time since = absl::InfinitePast();
  std::string key;  // A session or a run, as it is stored. Empty for any.
};

// The log as it was at one moment. Files that have been removed since are passed over.
class Snapshot {
 public:
  // `live` is invalid if there is no such file. `index` must outlive the snapshot.
  Snapshot(std::string folder, std::vector<uint64_t> rotated, UniqueFd live, uint64_t live_bytes,
           Head head, Index& index);

  const Head& head() const { return head_; }
  Position end() const { return {rotated_.empty() ? 0 : rotated_.back(), live_bytes_}; }

  absl::Status Forward(Position from, const Wanted& wanted, const LineVisitor& visit) const;
  // `line_start` is set before each visit.
  absl::Status Backward(const Wanted& wanted, const LineVisitor& visit, Position& line_start) const;

  // Oldest first. A file that has been rotated `is_complete`.
  absl::Status ForEachFile(
      const std::function<absl::Status(int file, uint64_t bytes, bool is_complete)>& visit) const;

 private:
  std::vector<Span> SpansOf(int file, uint64_t bytes, const Wanted& wanted) const;
  absl::StatusOr<bool> ReadOnward(int file, Span span, const Wanted& wanted,
                                  const LineVisitor& visit) const;
  absl::StatusOr<bool> ReadFromEnd(int file, uint64_t bytes, const Wanted& wanted,
                                   const LineVisitor& visit, uint64_t& line_start) const;

  std::string folder_;
  std::vector<uint64_t> rotated_;
  UniqueFd live_;
  uint64_t live_bytes_;
  Head head_;
  Index* index_;
};

}  // namespace sandy::audit
