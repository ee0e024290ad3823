// Looks up, cancels and lists runs by id, whichever client started them.
#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "client/rpc/daemon.h"
#include "client/views/output_page.h"
#include "client/views/run_report.h"

namespace sandy::client {

// A run's current state. Its output is in `page`, not in `report`.
struct Execution {
  RunReport report;
  OutputPage page;
  size_t max_bytes = 0;  // Of stdout, stderr, the returned value and the error, each.
  uint64_t returned_offset = 0;
};

struct ExecutionQuery {
  absl::Duration wait;  // For the run to end.
  OutputOffsets from;
  size_t max_bytes = 0;
  std::stop_token stop;
};

absl::StatusOr<Execution> GetExecution(const Daemon& daemon, const std::string& id,
                                       const ExecutionQuery& inquiry);

struct Cancellation {
  v1::Run run;
  bool success = false;  // False if the run ended before it could be cancelled.
};

// Returns once the run has ended, unless that takes many seconds.
absl::StatusOr<Cancellation> CancelExecution(const Daemon& daemon, const std::string& id,
                                             const std::stop_token& stop);

// "pending", "running", "completed", "failed", "cancelled" and "timeout".
std::vector<std::string> StateNames();
std::string StateOf(const v1::Run& run);

// No states means all.
absl::StatusOr<v1::ListRunsResponse> ListExecutions(const Daemon& daemon,
                                                    const std::vector<std::string>& states,
                                                    uint32_t limit,
                                                    std::optional<uint64_t> finished_within_ms);

}  // namespace sandy::client
