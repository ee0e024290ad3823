#include "sandyd/mcp_servers/read_credentials.h"

#include <absl/time/clock.h>

#include "lib/base/credential_sources.h"
#include "sandyd/runs/operator_renewer.h"

namespace sandy {

absl::StatusOr<RunAccess> WithOperatorCredentials(RunAccess access, OperatorSecrets& secrets,
                                                  const CredentialUser& user) {
  for (RunAccess::Account& account : access.accounts) {
    if (!account.held_by_operator) continue;
    ASSIGN_OR_RETURN(const auto fetched, secrets.aws.Fetch(*account.held_by_operator, user));
    ASSIGN_OR_RETURN(account.identity, WithOperatorKeys(account, fetched.value));
  }
  for (ClusterAccess::Context& context : access.clusters.contexts) {
    if (!context.is_held_by_operator) continue;
    ASSIGN_OR_RETURN(auto fetched, secrets.clusters.Fetch(context, user));
    context.target = std::move(fetched.target);
  }
  return access;
}

std::vector<gateway::Renew> HeldCredentials::Take(const std::string& run_id,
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
  for (const RunAccess::Account& account : access.accounts) {
    const gateway::AwsIdentity& identity = account.identity;
    if (!identity.has_credentials()) continue;
    gateway::Renew renewal;
    renewal.mutable_identity()->set_account_id(identity.account_id());
    *renewal.mutable_identity()->mutable_credentials() = identity.credentials();
    offer(AwsSource(identity.profile()), std::move(renewal),
          account.held_by_operator ? absl::Now() : read_at);
  }
  for (const ClusterAccess::Context& context : access.clusters.contexts) {
    gateway::Renew renewal;
    *renewal.mutable_kubernetes() = context.target.credentials();
    offer(KubernetesSource(context.target.context()), std::move(renewal),
          context.is_held_by_operator ? absl::Now() : read_at);
  }
  return renewals;
}

}  // namespace sandy
