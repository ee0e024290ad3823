#pragma once

#include <mutex>
#include <set>
#include <string>

#include "sandyd/audit/verify.h"

namespace sandy::audit {

// Verifies the log, and records each break that is new, in the log and in sandyd's own.
// Thread-safe.
class Checker {
 public:
  // Comes before any record is added to `log`.
  Checker(Log& log, std::string folder)
      : log_(log), folder_(std::move(folder)), opened_at_seq_(log.head().seq) {}

  absl::StatusOr<Verdict> Check(const KeptHeads& kept_heads = {},
                                const Abandoned& abandoned = nullptr);

  // What the last check found, with the remedy. Empty if it found no break.
  std::string problem() const;

 private:
  // Gives whether the log now has a record that `verdict` did not see.
  bool Record(const Verdict& verdict);

  Log& log_;
  const std::string folder_;
  const uint64_t opened_at_seq_;

  mutable std::mutex mutex_;
  bool has_checked_ = false;
  // These name breaks by the seq that they come after.
  std::set<uint64_t> found_at_start_;
  std::set<uint64_t> logged_;
  std::set<uint64_t> recorded_;
  std::string problem_;
};

}  // namespace sandy::audit
