#pragma once

#include "sandyd/runs/aws_usage.h"
#include "sandyd/secrets/operator_secrets.h"

namespace sandy {

// What all runs and MCP servers share when they use AWS.
struct SharedAws {
  SharedAws(const policy::LivePolicy& policy, GatewayPool& gateways)
      : operator_secrets(policy, gateways) {}

  OperatorSecrets operator_secrets;
  AwsUsage usage;
};

}  // namespace sandy
