#pragma once

#include <map>
#include <string>
#include <vector>

#include "sandyd/gateways/gateway_link.h"
#include "sandyd/runs/access.h"
#include "sandyd/secrets/operator_secrets.h"

namespace sandy {

// Fills in the credentials that the operator holds for the accounts and clusters of `access`.
absl::StatusOr<RunAccess> WithOperatorCredentials(RunAccess access, OperatorSecrets& secrets,
                                                  const CredentialUser& user);

// Remembers which credentials a server's gateway has. Several clients can use one server, and each
// brings the credentials that it read, so those that were read last are kept. Not thread-safe.
class HeldCredentials {
 public:
  // Returns a renewal for each source that changes. `access` is from WithOperatorCredentials, and
  // its client read the other credentials at `read_at`.
  std::vector<gateway::Renew> Take(const std::string& run_id, const RunAccess& access,
                                   absl::Time read_at);

 private:
  struct Held {
    gateway::Renew renewal;
    absl::Time read_at = absl::InfinitePast();
  };
  std::map<std::string, Held> held_;  // By source.
};

}  // namespace sandy
