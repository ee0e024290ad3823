// Checking the chain. It changes nothing; see checker.h.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sandyd/audit/log.h"
#include "sandyd/audit/query.h"

namespace sandy::audit {

// A place where the chain does not go on.
struct Break {
  Head after;       // The last intact record before it.
  uint64_t before;  // The seq at which verifying went on.
  std::string why;
  // A fault loses or garbles lines. It makes no record that is intact but out of place.
  bool may_be_fault = false;
  bool is_recorded = false;
  // Each record is vouched for by the next, so those before a break could have been rewritten. This
  // is set unless an audit_break record, itself beyond doubt, holds the hash of `after`.
  bool doubts_all_before = false;

  std::string Describe() const;
};

struct Verdict {
  uint64_t expired = 0;  // So many came before the first that is kept.
  uint64_t intact = 0;   // How many records match their own hash.
  Head verified;         // The last of those.
  // Those that the files have, and then those that only an audit_break record still tells of.
  std::vector<Break> breaks;
  // A kept head that does not match, or else the first break. Empty if the whole log is good.
  std::string problem;
};

// Hashes by seq, which the chain must hold unless they have expired. Not all may have.
using KeptHeads = std::multimap<uint64_t, std::string>;

absl::StatusOr<Verdict> Verify(const Log& log, const KeptHeads& kept_heads = {},
                               const Abandoned& abandoned = nullptr);

}  // namespace sandy::audit
