#pragma once

#include <thread>
#include <vector>

#include "sandyd/gateways/gateway_link.h"
#include "sandyd/runs/access.h"
#include "sandyd/runs/run.h"
#include "sandyd/secrets/operator_aws.h"

namespace sandy {

// Has `gateway` mask what a credential command printed.
MaskText MaskerOf(GatewayLink& gateway);

// The identity of an account that the operator holds, with these credentials and its own
// placeholder.
absl::StatusOr<gateway::AwsIdentity> WithOperatorKeys(const RunAccess::Account& account,
                                                      const v1::AwsCredentials& credentials);

// Supplies a run with the operator's credentials from its grant, and renews them until this is
// destroyed.
class OperatorRenewer {
 public:
  OperatorRenewer(Run& run, OperatorAws& source, GatewayLink& gateway);

  // Gives the identity with its first credentials, and keeps them fresh from then on.
  absl::StatusOr<gateway::AwsIdentity> Supply(const RunAccess::Account& account);

 private:
  void KeepFresh(const std::stop_token& stop, const v1::OperatorCredentials& held, absl::Time due);

  Run& run_;
  OperatorAws& source_;
  const MaskText mask_;
  std::vector<std::jthread> threads_;
};

}  // namespace sandy
