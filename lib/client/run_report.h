// How a run ended, in the one shape that `sandyctl run --json` and the MCP tools share.
#pragma once

#include <string>
#include <vector>

#include "lib/base/status.h"
#include "lib/client/json.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

// Strings that do not apply, or were never learned, are empty.
struct RunReport {
  absl::Status start_error;  // Why sandyd never accepted the run.
  v1::RunResult result;
  std::string output;
  std::string output_file;  // The whole output, if `output` was cut.
  std::string session_name;
  std::string run_id;
  std::string account;  // With `region`, that of SDK clients which name no profile.
  std::string region;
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

Json ToJson(const v1::RunResult& result);
Json ToJson(const RunReport& report);

}  // namespace sandy::client
