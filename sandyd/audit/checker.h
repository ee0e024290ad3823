#pragma once

#include <set>
#include <string>

#include <absl/synchronization/mutex.h>

#include "sandyd/audit/verify.h"

namespace sandy::audit {

// Verifies the audit log, and reports each newly found break both as an audit record and in
// sandyd's diagnostic log. Thread-safe.
class Checker {
 public:
  // Must be constructed before any record is appended to `log`.
  Checker(Log& log, std::string folder)
      : log_(log), folder_(std::move(folder)), opened_at_seq_(log.head().seq) {}

  absl::StatusOr<Verdict> Check(const KeptHeads& kept_heads = {},
                                const Abandoned& abandoned = nullptr);

  // What the last check found, with the remedy. Empty if it found no break.
  std::string problem() const;

 private:
  // Records the new breaks. Returns whether the log now has a record that `verdict` did not see.
  bool Record(const Verdict& verdict);

  Log& log_;
  const std::string folder_;
  const uint64_t opened_at_seq_;

  mutable absl::Mutex mutex_;
  bool has_checked_ ABSL_GUARDED_BY(mutex_) = false;
  // These sets identify a break by the seq of the last intact record before it.
  std::set<uint64_t> found_at_start_ ABSL_GUARDED_BY(mutex_);
  std::set<uint64_t> logged_ ABSL_GUARDED_BY(mutex_);
  std::set<uint64_t> recorded_ ABSL_GUARDED_BY(mutex_);
  std::string problem_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy::audit
