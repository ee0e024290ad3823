// Verifies the hash chain without changing the log. See checker.h for recording what it finds.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sandyd/audit/log.h"
#include "sandyd/audit/query.h"

namespace sandy::audit {

// A point at which the hash chain is broken.
struct Break {
  Head after;       // The last intact record before it.
  uint64_t before;  // The seq at which verification resumed.
  std::string why;
  // Whether a crash or disk fault could explain it. A fault loses or garbles lines, but never
  // produces an intact record in the wrong place.
  bool may_be_fault = false;
  bool is_recorded = false;
  // Each record is authenticated by the next, so the records before a break could have been
  // rewritten. This is true unless a trustworthy audit_break record holds the hash of `after`.
  bool doubts_all_before = false;

  std::string Describe() const;
};

struct Verdict {
  uint64_t expired = 0;  // How many records expired before the first one that is kept.
  uint64_t intact = 0;   // How many records match their own hash.
  Head verified;         // The last of those.
  // The breaks in the files, followed by those known only from an audit_break record.
  std::vector<Break> breaks;
  // A kept head that does not match, or else the first break. Empty if the whole log is good.
  std::string problem;
};

// Hashes by seq, saved outside the log. The chain must contain each one that has not expired, and
// at least one must not have expired.
using KeptHeads = std::multimap<uint64_t, std::string>;

absl::StatusOr<Verdict> Verify(const Log& log, const KeptHeads& kept_heads = {},
                               const Abandoned& abandoned = nullptr);

}  // namespace sandy::audit
