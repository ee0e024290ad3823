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
  Snapshot snapshot = {.script = connect ? "connect.ts" : "baseline.ts"};
  snapshot.files[snapshot.script] = connect ? kConnectSource : kBaselineSource;
  RunOptions with_profiles = options;
  with_profiles.args = options.profiles;
  return RunInNewSession(daemon, snapshot, Lifetime::kTemporary, with_profiles);
}

}  // namespace sandy::client
