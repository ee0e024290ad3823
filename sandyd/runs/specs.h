// What goes into the two sandboxes of a run, and into its gateway.
#pragma once

#include <memory>
#include <string>

#include "sandy/internal/gateway.pb.h"
#include "sandyd/runs/order.h"

namespace sandy {

// The type checker has no network, and limits of its own, so that a small grant can still check.
SandboxSpec CheckerSpec(std::shared_ptr<const Image> image);

SandboxSpec ScriptSpec(std::shared_ptr<const Image> image, const v1::Grant& grant,
                       const std::string& gateway_ca_pem);

// Its listeners are those of ScriptSpec. The AWS identities are for the caller to add.
absl::StatusOr<gateway::OpenRun> GatewayRun(const std::string& run_id, const RunOrder& order);

guest::Job ScriptJob(const RunOrder& order, std::string program);

}  // namespace sandy
