// What a run's gateway and sandbox are told when they are claimed.
#pragma once

#include <string>

#include "sandy/internal/gateway.pb.h"
#include "sandyd/runs/validated_run.h"

namespace sandy {

// Its listeners are those of ScriptSpec and ServerSpec. The AWS identities are for the caller to
// add.
absl::StatusOr<gateway::OpenRun> GatewayRun(const std::string& run_id, const v1::Grant& grant,
                                            const RunAccess& access);

// `program` is the checker's, and is empty for a snippet.
guest::Job ScriptJob(const ValidatedRun& validated, std::string program);

}  // namespace sandy
