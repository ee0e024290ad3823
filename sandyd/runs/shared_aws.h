#pragma once

#include "sandyd/runs/aws_usage.h"
#include "sandyd/secrets/operator_secrets.h"

namespace sandy {

// What all runs and MCP servers share when they use AWS.
struct SharedAws {
  explicit SharedAws(GatewayPool& gateways) : operator_secrets(gateways) {}

  OperatorSecrets operator_secrets;
  AwsUsage usage;
};

}  // namespace sandy
