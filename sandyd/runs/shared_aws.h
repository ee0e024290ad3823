#pragma once

#include "sandyd/runs/aws_usage.h"
#include "sandyd/secrets/operator_aws.h"

namespace sandy {

// What all runs and MCP servers share when they use AWS.
struct SharedAws {
  OperatorAws operator_aws;
  AwsUsage usage;
};

}  // namespace sandy
