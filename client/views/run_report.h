// How a run ended, in the one shape that `sandyctl run --json` and the MCP tools share.
#pragma once

#include <string>
#include <vector>

#include "client/common/json.h"
#include "lib/base/status.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

// Strings that do not apply, or were never learned, are empty.
struct RunReport {
  const v1::RunResult& result() const { return run.result(); }

  absl::Status start_error;  // Why sandyd never accepted the run.
  bool detached = false;     // It goes on by itself, and has no result yet.
  v1::Run run;
  std::string output;
  std::string uncut_output;  // The whole output, if `output` was cut.
  std::string output_file;   // Where that was saved.
  std::string session_name;
  std::string account;  // The account used by SDK clients that name no profile.
  std::vector<std::string> warnings;
};

// The exit status for an error, as proto/sandy/v1/sandy.proto assigns them.
int ExitCode(const absl::Status& status);

// The report of a run that `error` kept from starting.
RunReport NotStarted(const absl::Status& error);

// "ok", "timeout", "out_of_memory" and so on.
std::string OutcomeName(v1::RunResult::Outcome outcome);

// A line that says why the run ended; empty if the script just exited.
std::string ReasonLine(const v1::RunResult& result);

// A short line that names the accounts, regions and cluster that the run used; empty if none.
std::string UsageLine(const v1::RunResult& result);

// That line, and then a line for what was masked, for each warning and refusal, and for how
// its approvals stand.
std::string RunNotices(const RunReport& report);

Json ToJson(const v1::RunResult& result);
// The JSON fields for the run's outcome, session, account, region and warnings, without its output.
Json RunMetadataJson(const RunReport& report);
// The output comes first, so that a reader who is shown only the start has the answer.
Json ToJson(const RunReport& report);

// Empty for a run that used a cluster and did not use AWS.
std::string RegionOf(const RunReport& report);

}  // namespace sandy::client
