#include "lib/client/checks.h"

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
  if (connect && options.imds_port == 0) {
    return NotStarted(absl::InvalidArgumentError(
        "the connect check needs credentials: give the port of an IMDS server as imdsPort or "
        "--imds-port"));
  }
  Snapshot snapshot = {.script = connect ? "connect.ts" : "baseline.ts"};
  snapshot.files[snapshot.script] = connect ? kConnectSource : kBaselineSource;
  return RunInNewSession(daemon, snapshot, Lifetime::kTemporary, options);
}

}  // namespace sandy::client
