// Reading the log: finding records, and checking the chain.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "sandyd/audit/files.h"
#include "sandyd/audit/log.h"

namespace sandy::audit {

// An empty field narrows nothing.
struct Filter {
  std::optional<uid_t> uid;
  std::string session;
  std::string run;
  std::string type;
  std::string outcome;
  absl::Time since = absl::InfinitePast();
  absl::Time until = absl::InfiniteFuture();  // Not included.
};

// Asked now and then during a long read, which ends as CANCELLED if it gives true.
using Abandoned = std::function<bool()>;

// These visit the matching lines: oldest first, and newest first.
absl::Status Scan(const Snapshot& log, Position from, const Filter& filter,
                  const LineVisitor& visit, const Abandoned& abandoned = nullptr);
absl::Status ScanBackward(const Snapshot& log, const Filter& filter, const LineVisitor& visit,
                          const Abandoned& abandoned = nullptr);

struct Verdict {
  uint64_t expired = 0;  // So many came before the first that is kept.
  Head verified;         // The last good record.
  std::string problem;   // Empty if the whole log is good.
};

// `kept_heads` are hashes by seq, which the chain must hold unless they have expired. Not all may
// have.
absl::StatusOr<Verdict> Verify(const Log& log,
                               const std::multimap<uint64_t, std::string>& kept_heads = {},
                               const Abandoned& abandoned = nullptr);

}  // namespace sandy::audit
