#include "sandyd/mcp_servers/read_credentials.h"

#include "lib/base/credential_sources.h"
#include "sandyd/runs/credentials.h"
#include "sandyd/runs/operator_renewer.h"

namespace sandy {
namespace {

// Zero if they do not expire.
int64_t ExpiryOf(const gateway::Renew& renewal) {
  return renewal.has_identity() ? renewal.identity().credentials().expires_at_ms()
                                : renewal.kubernetes().expires_at_ms();
}

bool IsNewer(const gateway::Renew& offered, const gateway::Renew& held) {
  return offered.SerializeAsString() != held.SerializeAsString() &&
         (ExpiryOf(offered) == 0 || ExpiryOf(offered) >= ExpiryOf(held));
}

}  // namespace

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
    ASSIGN_OR_RETURN(identity, ToIdentity(account.identity.profile(), fetched.credentials));
    *identity.mutable_placeholder() = account.identity.placeholder();
  }
  return identities;
}

std::vector<gateway::Renew> HeldCredentials::Take(
    const std::string& run_id, const std::vector<gateway::AwsIdentity>& identities,
    const ClusterAccess& clusters) {
  std::vector<gateway::Renew> renewals;
  const auto offer = [&](const std::string& source, gateway::Renew renewal) {
    renewal.set_run_id(run_id);
    renewal.set_source(source);
    if (IsNewer(renewal, held_[source])) renewals.push_back(held_[source] = std::move(renewal));
  };
  for (const gateway::AwsIdentity& identity : identities) {
    if (!identity.has_credentials()) continue;
    gateway::Renew renewal;
    renewal.mutable_identity()->set_account_id(identity.account_id());
    *renewal.mutable_identity()->mutable_credentials() = identity.credentials();
    offer(AwsSource(identity.profile()), std::move(renewal));
  }
  for (const ClusterAccess::Context& context : clusters.contexts) {
    gateway::Renew renewal;
    *renewal.mutable_kubernetes() = context.target.credentials();
    offer(KubernetesSource(context.target.context()), std::move(renewal));
  }
  return renewals;
}

}  // namespace sandy
