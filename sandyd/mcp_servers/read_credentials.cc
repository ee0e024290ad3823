#include "sandyd/mcp_servers/read_credentials.h"

#include <absl/time/clock.h>

#include "lib/base/credential_sources.h"
#include "sandyd/runs/operator_renewer.h"

namespace sandy {

absl::StatusOr<std::vector<gateway::AwsIdentity>> IdentitiesOf(
    const RunAccess& access, OperatorAws& operator_aws, GatewayLink& gateway,
    const std::function<bool()>& keep_waiting) {
  std::vector<gateway::AwsIdentity> identities;
  for (const RunAccess::Account& account : access.accounts) {
    gateway::AwsIdentity& identity = identities.emplace_back(account.identity);
    if (!account.held_by_operator) continue;
    ASSIGN_OR_RETURN(
        const OperatorAws::Fetched fetched,
        operator_aws.Fetch(
            *account.held_by_operator, [&] { return !keep_waiting(); }, MaskerOf(gateway)));
    ASSIGN_OR_RETURN(identity, WithOperatorKeys(account, fetched.credentials));
  }
  return identities;
}

std::vector<gateway::Renew> HeldCredentials::Take(
    const std::string& run_id, const std::vector<gateway::AwsIdentity>& identities,
    const RunAccess& access, absl::Time read_at) {
  std::vector<gateway::Renew> renewals;
  const auto offer = [&](const std::string& source, gateway::Renew renewal, absl::Time time) {
    renewal.set_run_id(run_id);
    renewal.set_source(source);
    Held& held = held_[source];
    if (time < held.read_at) return;
    if (renewal.SerializeAsString() != held.renewal.SerializeAsString())
      renewals.push_back(renewal);
    held = {std::move(renewal), time};
  };
  for (size_t i = 0; i < identities.size(); ++i) {
    const gateway::AwsIdentity& identity = identities[i];
    if (!identity.has_credentials()) continue;
    gateway::Renew renewal;
    renewal.mutable_identity()->set_account_id(identity.account_id());
    *renewal.mutable_identity()->mutable_credentials() = identity.credentials();
    offer(AwsSource(identity.profile()), std::move(renewal),
          access.accounts[i].held_by_operator ? absl::Now() : read_at);
  }
  for (const ClusterAccess::Context& context : access.clusters.contexts) {
    gateway::Renew renewal;
    *renewal.mutable_kubernetes() = context.target.credentials();
    offer(KubernetesSource(context.target.context()), std::move(renewal), read_at);
  }
  return renewals;
}

}  // namespace sandy
