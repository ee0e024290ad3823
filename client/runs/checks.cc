#include "client/runs/checks.h"

#include "proto/damage.h"

namespace sandy::client {
namespace {

// The build wraps each script in a raw string literal.
constexpr const char* kBaselineSource =
#include "checks/baseline.ts.inc"
    ;
constexpr const char* kConnectSource =
#include "checks/connect.ts.inc"
    ;

}  // namespace

RunReport RunCheck(const Daemon& daemon, Check check, const RunOptions& options) {
  const bool connect = check == Check::kConnect;
  // If sandyd does not answer, the run will say why.
  const v1::DaemonStatus status = daemon.CheckState().value_or(v1::DaemonStatus());
  for (const std::string& problem : status.state_problems()) {
    if (NeedsRepair(problem)) return NotStarted(absl::DataLossError(problem));
  }
  Snapshot snapshot = {.script = connect ? "connect.ts" : "baseline.ts"};
  snapshot.files[snapshot.script] = connect ? kConnectSource : kBaselineSource;
  RunOptions with_profiles = options;
  with_profiles.args = options.profiles;
  RunReport report = RunInNewSession(daemon, snapshot, Lifetime::kTemporary, with_profiles);
  for (const std::string& problem : status.state_problems()) report.warnings.push_back(problem);
  return report;
}

}  // namespace sandy::client
