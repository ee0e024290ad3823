#pragma once

#include <functional>
#include <thread>
#include <vector>

#include "policy/grant_tracker.h"
#include "sandyd/gateways/gateway_link.h"
#include "sandyd/runs/access.h"
#include "sandyd/runs/run.h"
#include "sandyd/secrets/operator_secrets.h"

namespace sandy {

// The identity of an account that the operator holds, with these credentials and its own
// placeholder.
absl::StatusOr<gateway::AwsIdentity> WithOperatorKeys(const RunAccess::Account& account,
                                                      const v1::AwsCredentials& credentials);

// Supplies a run with the operator's credentials from its grant, and renews them until this is
// destroyed.
class OperatorRenewer {
 public:
  OperatorRenewer(Run& run, const RunAccess& access, policy::GrantTracker& tracker,
                  OperatorSecrets& secrets, GatewayLink& gateway)
      : run_(run), access_(access), tracker_(tracker), secrets_(secrets), gateway_(gateway) {}

  // Adds all of the run's identities, and the clusters whose credentials the operator holds.
  absl::Status AddTo(gateway::OpenRun& open);

 private:
  using Renewal = absl::StatusOr<Expiring<gateway::Renew>>;
  using FetchRenewal = std::function<Renewal(const CredentialUser&)>;

  // Each gives the first credentials, and keeps them fresh from then on.
  absl::StatusOr<gateway::AwsIdentity> Supply(const RunAccess::Account& account);
  absl::StatusOr<gateway::Kubernetes> Supply(const ClusterAccess::Context& context);

  absl::StatusOr<OperatorClusters::Fetched> FetchCluster(const ClusterAccess::Context& context,
                                                         const CredentialUser& user);
  absl::Status StartRenewing(std::string source, absl::Time due, FetchRenewal fetch);
  void KeepFresh(const std::stop_token& stop, const std::string& source, absl::Time due,
                 const FetchRenewal& fetch);
  // It abandons a wait once the run has been stopped, or on `stop`.
  CredentialUser User(std::stop_token stop = {}) const;

  Run& run_;
  const RunAccess& access_;
  policy::GrantTracker& tracker_;
  OperatorSecrets& secrets_;
  GatewayLink& gateway_;
  std::vector<std::jthread> threads_;
};

}  // namespace sandy
