#pragma once

#include <memory>

#include "policy/aws.h"
#include "sandyd/audit/log.h"
#include "sandyd/egress/gateway_pool.h"
#include "sandyd/runs/order.h"
#include "sandyd/runs/run.h"
#include "sandyd/secrets/operator_aws.h"

namespace sandy {

// What a run is carried out with.
struct RunMeans {
  Backend& backend;
  std::shared_ptr<const Image> image;
  std::shared_ptr<const policy::AwsAccessTable> aws_table;
  GatewayPool& gateways;
  OperatorAws& operator_aws;
  audit::Log& audit;
};

// Carries out a run whose turn has come: check, prepare, claim, supervise. On return its sandboxes
// are gone, and its gateway has forgotten it.
v1::RunResult Execute(Run& run, const RunOrder& order, const RunMeans& means);

}  // namespace sandy
