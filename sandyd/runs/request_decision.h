// From what the gateway saw to what the policy says of it.
#pragma once

#include <string>

#include "sandy/internal/gateway.pb.h"
#include "sandyd/gateways/request_recorder.h"
#include "sandyd/runs/aws_authorizer.h"
#include "sandyd/runs/validated_run.h"

namespace sandy {

// The gateway's own refusal outranks the policy.
RequestDecision DecideRequest(const gateway::Intent& intent, const ValidatedRun& validated,
                              AwsAuthorizer& aws);

}  // namespace sandy
