#pragma once

#include "sandyd/gateways/gateway_link.h"
#include "sandyd/output_copies/copies.h"
#include "sandyd/runs/run.h"
#include "sandyd/runs/runner_link.h"
#include "sandyd/runs/validated_run.h"

namespace sandy {

// Sends a claimed sandbox its job, and collects its output until it ends, is stopped or times out.
// On return no process in it can run again, and all of its output is in `run`. If the run was
// stopped, its stop reason takes precedence over the result.
absl::StatusOr<v1::RunResult> Supervise(Run& run, const ValidatedRun& validated, guest::Job job,
                                        Sandbox& sandbox, RunnerLink& runner, GatewayLink& gateway,
                                        const OutputCopies& copies);

}  // namespace sandy
