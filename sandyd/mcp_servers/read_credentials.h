#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "sandyd/gateways/gateway_link.h"
#include "sandyd/runs/access.h"
#include "sandyd/secrets/operator_aws.h"

namespace sandy {

// The identities of `access` for a gateway, with the operator's credentials where it names those.
absl::StatusOr<std::vector<gateway::AwsIdentity>> IdentitiesOf(
    const RunAccess& access, OperatorAws& operator_aws, GatewayLink& gateway,
    const std::function<bool()>& keep_waiting);

// Remembers which credentials a server's gateway has. Several clients can use one server, and each
// brings the credentials that it read, so the newest are kept. Not thread-safe.
class HeldCredentials {
 public:
  // Returns a renewal for each of these that is newer than what was held, and holds it from now on.
  std::vector<gateway::Renew> Take(const std::string& run_id,
                                   const std::vector<gateway::AwsIdentity>& identities,
                                   const ClusterAccess& clusters);

 private:
  std::map<std::string, gateway::Renew> held_;  // By source.
};

}  // namespace sandy
