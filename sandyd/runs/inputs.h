#pragma once

#include <string>

#include "sandyd/evidence/run_evidence.h"
#include "sandyd/gateways/gateway_link.h"
#include "sandyd/runs/validated_run.h"

namespace sandy {

struct KeptInputs {
  std::string sha256;    // Of the RunInputs.
  std::string not_kept;  // Why some of them have only a digest, if any has.
};

// Keeps a run's code, arguments and settings, once the gateway has masked them. Call it before the
// code starts, so that neither a crash nor the run's own replies can keep them from being stored.
KeptInputs KeepInputs(const ValidatedRun& validated, GatewayLink& gateway, RunEvidence& kept);

// Keeps the times that the code read, and returns the fields that lead to those and to the inputs.
audit::Fields FieldsForRunEnd(KeptInputs inputs, const std::string& clock, RunEvidence& kept);

}  // namespace sandy
