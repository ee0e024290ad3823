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
// brings the credentials that it read, so those that were read last are kept. Not thread-safe.
class HeldCredentials {
 public:
  // Returns a renewal for each source that changes. `identities` are those of `access`, whose
  // client read its credentials at `read_at`.
  std::vector<gateway::Renew> Take(const std::string& run_id,
                                   const std::vector<gateway::AwsIdentity>& identities,
                                   const RunAccess& access, absl::Time read_at);

 private:
  struct Held {
    gateway::Renew renewal;
    absl::Time read_at = absl::InfinitePast();
  };
  std::map<std::string, Held> held_;  // By source.
};

}  // namespace sandy
