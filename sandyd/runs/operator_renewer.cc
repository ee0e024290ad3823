#include "sandyd/runs/operator_renewer.h"

#include <algorithm>

#include "lib/base/credential_sources.h"
#include "lib/base/time.h"
#include "sandyd/runs/credentials.h"

namespace sandy {
namespace {

constexpr absl::Duration kLeastPause = absl::Milliseconds(250);
constexpr absl::Duration kRetryPause = absl::Seconds(5);

}  // namespace

absl::StatusOr<gateway::AwsIdentity> WithOperatorKeys(const RunAccess::Account& account,
                                                      const v1::AwsCredentials& credentials) {
  ASSIGN_OR_RETURN(gateway::AwsIdentity identity,
                   ToIdentity(account.held_by_operator->name(), credentials));
  *identity.mutable_placeholder() = account.identity.placeholder();
  identity.set_is_mentioned(account.is_mentioned);
  return identity;
}

absl::Status OperatorRenewer::AddTo(gateway::OpenRun& open) {
  for (const RunAccess::Account& account : access_.accounts) {
    absl::StatusOr<gateway::AwsIdentity> identity =
        account.held_by_operator ? Supply(account) : account.identity;
    if (!identity.ok() && account.is_mentioned) identity = account.Unusable(identity.status());
    ASSIGN_OR_RETURN(*open.add_identities(), std::move(identity));
  }
  for (const ClusterAccess::Context& context : access_.clusters.contexts) {
    if (!context.is_held_by_operator) continue;
    absl::StatusOr<gateway::Kubernetes> target = Supply(context);
    if (target.ok() || context.is_named) {
      ASSIGN_OR_RETURN(*open.add_clusters(), std::move(target));
    } else {
      // A context that nobody asked for must not stop the run.
      *open.add_unusable_contexts() = context.Unusable(target.status());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<gateway::AwsIdentity> OperatorRenewer::Supply(const RunAccess::Account& account) {
  ASSIGN_OR_RETURN(const auto first, secrets_.aws.Fetch(*account.held_by_operator, User()));
  const auto fetch = [this, &account](const CredentialUser& user) -> Renewal {
    ASSIGN_OR_RETURN(const auto next, secrets_.aws.Fetch(*account.held_by_operator, user));
    gateway::Renew renewal;
    ASSIGN_OR_RETURN(*renewal.mutable_identity(), WithOperatorKeys(account, next.value));
    return Expiring<gateway::Renew>{std::move(renewal), next.stale_at};
  };
  ASSIGN_OR_RETURN(gateway::AwsIdentity identity, WithOperatorKeys(account, first.value));
  RETURN_IF_ERROR(StartRenewing(AwsSource(identity.profile()), first.stale_at, fetch));
  return identity;
}

absl::StatusOr<gateway::Kubernetes> OperatorRenewer::Supply(const ClusterAccess::Context& context) {
  ASSIGN_OR_RETURN(OperatorClusters::Fetched first, FetchCluster(context, User()));
  const auto fetch = [this, &context](const CredentialUser& user) -> Renewal {
    ASSIGN_OR_RETURN(const OperatorClusters::Fetched next, FetchCluster(context, user));
    gateway::Renew renewal;
    *renewal.mutable_kubernetes() = next.target.credentials();
    return Expiring<gateway::Renew>{std::move(renewal), next.stale_at};
  };
  RETURN_IF_ERROR(StartRenewing(KubernetesSource(context.target.context()), first.stale_at, fetch));
  return std::move(first.target);
}

absl::StatusOr<OperatorClusters::Fetched> OperatorRenewer::FetchCluster(
    const ClusterAccess::Context& context, const CredentialUser& user) {
  ASSIGN_OR_RETURN(OperatorClusters::Fetched fetched, secrets_.clusters.Fetch(context, user));
  // Only the kubeconfig says that the run depends on these, and so must end if they are withdrawn.
  if (!fetched.aws_credentials.empty()) {
    RETURN_IF_ERROR(tracker_.Admit(policy::UseOfCredentials(fetched.aws_credentials)));
  }
  return fetched;
}

absl::Status OperatorRenewer::StartRenewing(std::string source, absl::Time due,
                                            FetchRenewal fetch) {
  try {
    threads_.emplace_back([this, source = std::move(source), due,
                           fetch = std::move(fetch)](const std::stop_token& stop) {
      KeepFresh(stop, source, due, fetch);
    });
  } catch (const std::system_error& error) {
    return ErrnoError("start a thread to renew credentials", error.code().value());
  }
  return absl::OkStatus();
}

// A failed renewal is logged by the daemon. The run notices only once its credentials have expired.
void OperatorRenewer::KeepFresh(const std::stop_token& stop, const std::string& source,
                                absl::Time due, const FetchRenewal& fetch) {
  std::string sent;
  while (SleepUntil(std::max(due, After(kLeastPause)), stop)) {
    const Renewal next = fetch(User(stop));
    if (absl::IsCancelled(next.status())) return;
    due = next.ok() ? next->stale_at : After(kRetryPause);
    gateway::Renew renewal = next.ok() ? next->value : gateway::Renew();
    renewal.set_source(source);
    if (!next.ok()) renewal.set_failure(Message(next.status()));
    if (std::string text = renewal.SerializeAsString(); text != sent) {
      run_.Renew(renewal);
      sent = std::move(text);
    }
  }
}

CredentialUser OperatorRenewer::User(std::stop_token stop) const {
  return {run_.subject(), access_.granted_aws, gateway_, [this, stop = std::move(stop)] {
            return stop.stop_requested() || run_.stop_reason().has_value();
          }};
}

}  // namespace sandy
