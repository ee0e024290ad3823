// Finding records in the log.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "sandyd/audit/files.h"

namespace sandy::audit {

// An empty field matches every record.
struct Filter {
  std::optional<uid_t> uid;
  std::string session;
  std::string run;
  std::string type;
  std::string outcome;
  absl::Time since = absl::InfinitePast();
  absl::Time until = absl::InfiniteFuture();  // Not included.
  // Whether to trust the index, which can be wrong if the disk has changed it.
  bool uses_index = true;
};

// Polled during a long read, which ends as CANCELLED if this returns true.
using Abandoned = std::function<bool()>;

// Visits the matching lines, oldest first.
absl::Status Scan(const Snapshot& log, Position from, const Filter& filter,
                  const LineVisitor& visit, const Abandoned& abandoned = nullptr);

// Where a scan must start in order to find only the newest `count` matching lines.
absl::StatusOr<Position> FindNewest(const Snapshot& log, const Filter& filter, uint64_t count,
                                    const Abandoned& abandoned = nullptr);

// Visits every line, oldest first.
absl::Status ReadEveryLine(const Snapshot& log, const LineVisitor& visit,
                           const Abandoned& abandoned);

}  // namespace sandy::audit
