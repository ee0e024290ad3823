#pragma once

#include <string>

#include "sandyd/audit/record.h"
#include "sandyd/evidence/run_evidence.h"
#include "sandyd/gateways/gateway_link.h"
#include "sandyd/runs/validated_run.h"

namespace sandy {

// Keeps a run's code and arguments, with secrets of a known shape masked, and the times that its
// code read. Returns the fields of run_end that lead to them.
audit::Fields KeepInputs(const ValidatedRun& validated, const std::string& clock,
                         GatewayLink& gateway, RunEvidence& kept);

}  // namespace sandy
