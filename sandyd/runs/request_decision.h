// Turns a request that the gateway saw into the policy's decision.
#pragma once

#include <string>

#include "sandy/internal/gateway.pb.h"
#include "sandyd/gateways/request_recorder.h"
#include "sandyd/runs/aws_authorizer.h"
#include "sandyd/runs/cluster_access.h"

namespace sandy {

// A refusal by the gateway itself overrides the policy's decision.
RequestDecision DecideRequest(const gateway::Intent& intent, const v1::Grant& grant,
                              const ClusterAccess& clusters, AwsAuthorizer& aws);

}  // namespace sandy
