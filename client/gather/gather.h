// Carrying out a request: the daemon makes the calls, and their records become a report.
#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "client/approvals/steps.h"
#include "client/gather/request.h"
#include "client/report/publish.h"
#include "client/views/masked_counts.h"

namespace sandy::gather {

struct Progress {
  enum class Kind { kInstalling, kStarted, kSucceeded, kFailed, kDone };

  Kind kind;
  Task task;         // Without its arguments.
  std::string text;  // What is being installed, or why the task failed.
  int64_t duration_ms = 0;
  size_t claims = 0;
  size_t gaps = 0;
};

// Each member is optional.
struct Options {
  bool offline = false;
  // For the audit log: who proposed the tasks, or why there are none.
  std::string planned_by;
  std::string plan_error;

  std::function<void(const Progress&)> on_progress;
  std::stop_token stop;
};

struct Gathered {
  std::string goal;
  report::Report report;
  std::vector<std::string> transcript;  // The audit lines that the daemon sent, as they came.
  std::optional<absl::StatusOr<report::Published>> published;  // If a report was asked for.
  client::MaskedCounts masked;
  approvals::List approvals;  // Those that its calls asked for or used.
};

// Where the request's report is to go. Ask before Gather, so that a bad name costs no call.
absl::StatusOr<report::Destination> DestinationOf(const Request& request,
                                                  const config::Config& config);

// A call that fails or is refused becomes a gap in the report, not an error.
absl::StatusOr<Gathered> Gather(const client::Daemon& daemon, const config::Config& config,
                                const Request& request, const Options& options);

}  // namespace sandy::gather
