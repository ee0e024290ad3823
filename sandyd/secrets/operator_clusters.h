#pragma once

#include <string>

#include "sandyd/runs/cluster_access.h"
#include "sandyd/secrets/operator_aws.h"

namespace sandy {

// Fetches the operator's Kubernetes credentials that grants name. Thread-safe.
class OperatorClusters {
 public:
  struct Fetched {
    gateway::Kubernetes target;  // The context's own, with its CA and its credentials.
    absl::Time stale_at;
    std::string aws_credentials;  // The name of those that signed its token, for EKS.
  };

  OperatorClusters(CredentialFetcher& fetcher, OperatorAws& aws) : fetcher_(fetcher), aws_(aws) {}

  // For a context that `is_held_by_operator`. Its files are read each time, so they can be rotated.
  // Errors are as in OperatorAws.
  absl::StatusOr<Fetched> Fetch(const ClusterAccess::Context& context, const CredentialUser& user);

 private:
  struct Login {
    v1::KubernetesCluster cluster;
    std::string aws_credentials;
  };

  absl::StatusOr<Fetched> FetchFromSource(const ClusterAccess::Context& context,
                                          const CredentialUser& user);
  absl::StatusOr<Login> ReadKubeconfig(const v1::ClusterCredentials& source,
                                       const CredentialUser& user);
  absl::Status SignInToEks(const gateway::CredentialsFetched::EksLogin& eks,
                           const CredentialUser& user, Login& login);

  CredentialFetcher& fetcher_;
  OperatorAws& aws_;
};

}  // namespace sandy
