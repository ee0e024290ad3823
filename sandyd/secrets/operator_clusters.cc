#include "sandyd/secrets/operator_clusters.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "lib/base/limits.h"
#include "lib/base/names.h"
#include "lib/base/text.h"
#include "sandyd/runs/credentials.h"
#include "sandyd/secrets/secret_file.h"

namespace sandy {
namespace {

constexpr size_t kMaxClusterFileBytes = 512 * kKiB;
// A token in a file does not say when it will be replaced.
constexpr absl::Duration kClusterFileInterval = absl::Seconds(2);

v1::KubernetesCredentials FromGateway(const gateway::KubernetesCredentials& credentials) {
  v1::KubernetesCredentials converted;
  converted.set_token(credentials.token());
  converted.set_client_certificate_pem(credentials.client_certificate_pem());
  converted.set_client_key_pem(credentials.client_key_pem());
  converted.set_expires_at_ms(credentials.expires_at_ms());
  return converted;
}

absl::StatusOr<v1::KubernetesCluster> ReadServiceAccount(const v1::KubernetesGrant& rule) {
  const std::string& folder = rule.credentials().service_account();
  v1::KubernetesCluster cluster;
  cluster.set_server(rule.server());
  ASSIGN_OR_RETURN(*cluster.mutable_credentials()->mutable_token(),
                   ReadProjectedToken(folder + "/token"));
  ASSIGN_OR_RETURN(*cluster.mutable_ca_pem(),
                   ReadProjectedFile(folder + "/ca.crt", kMaxClusterFileBytes));
  // With no CA of its own, a cluster would be trusted on the word of any public one.
  if (!cluster.ca_pem().empty()) return cluster;
  return absl::InvalidArgumentError(folder + "/ca.crt is empty; it must hold the cluster's CA");
}

absl::StatusOr<v1::OperatorCredentials> SignerFor(const gateway::CredentialsFetched::EksLogin& eks,
                                                  const v1::AwsGrant& aws) {
  for (const v1::OperatorCredentials& held : aws.credentials()) {
    if (eks.profile().empty() || held.name() == eks.profile()) return held;
  }
  return absl::NotFoundError(absl::StrCat(
      "its `aws eks get-token` needs AWS credentials of the same grant; add: aws { credentials { "
      "name: ",
      Quote(eks.profile().empty() ? "NAME" : eks.profile()), " ... } }"));
}

}  // namespace

absl::StatusOr<OperatorClusters::Fetched> OperatorClusters::Fetch(
    const ClusterAccess::Context& context, const CredentialUser& user) {
  absl::StatusOr<Fetched> fetched = FetchFromSource(context, user);
  RETURN_IF_ERROR(HideFromUser(
      fetched.status(), "the grant's Kubernetes credentials " + Quote(context.target.context())));
  return fetched;
}

absl::StatusOr<OperatorClusters::Fetched> OperatorClusters::FetchFromSource(
    const ClusterAccess::Context& context, const CredentialUser& user) {
  const v1::ClusterCredentials& source = context.rule.credentials();
  Login login;
  if (source.kubeconfig().empty()) {
    ASSIGN_OR_RETURN(login.cluster, ReadServiceAccount(context.rule));
  } else {
    ASSIGN_OR_RETURN(login, ReadKubeconfig(source, user));
  }
  absl::StatusOr<gateway::Kubernetes> target = context.TargetWith(std::move(login.cluster));
  RETURN_IF_ERROR(Annotate(target.status(), source.kubeconfig() + source.service_account()));
  return Fetched{*std::move(target), After(kClusterFileInterval), login.aws_credentials};
}

absl::StatusOr<OperatorClusters::Login> OperatorClusters::ReadKubeconfig(
    const v1::ClusterCredentials& source, const CredentialUser& user) {
  gateway::FetchCredentials request;
  ASSIGN_OR_RETURN(*request.mutable_kubeconfig()->mutable_text(),
                   ReadSecretFile(source.kubeconfig(), kMaxClusterFileBytes));
  request.mutable_kubeconfig()->set_context(source.context());
  const auto answer = fetcher_.Fetch(request, user);
  RETURN_IF_ERROR(Annotate(answer.status(), source.kubeconfig()));

  const gateway::CredentialsFetched::Context& read = answer->value.context();
  Login login;
  login.cluster.set_server(read.server());
  login.cluster.set_ca_pem(read.ca_pem());
  login.cluster.set_tls_server_name(read.tls_server_name());
  login.cluster.set_proxy_url(read.proxy_url());
  *login.cluster.mutable_credentials() = FromGateway(read.credentials());
  if (read.has_eks()) {
    RETURN_IF_ERROR(Annotate(SignInToEks(read.eks(), user, login), source.kubeconfig()));
  }
  return login;
}

absl::Status OperatorClusters::SignInToEks(const gateway::CredentialsFetched::EksLogin& eks,
                                           const CredentialUser& user, Login& login) {
  ASSIGN_OR_RETURN(const v1::OperatorCredentials signer, SignerFor(eks, user.aws));
  const std::string& named = eks.region().empty() ? signer.region() : eks.region();
  ASSIGN_OR_RETURN(const Region region, named.empty() ? Region::Default() : Region::Parse(named));
  ASSIGN_OR_RETURN(const OperatorAws::Fetched keys, aws_.Fetch(signer, user));
  ASSIGN_OR_RETURN(const gateway::AwsIdentity identity, ToIdentity("", keys.value));

  gateway::FetchCredentials request;
  *request.mutable_eks_token()->mutable_keys() = identity.credentials();
  request.mutable_eks_token()->set_cluster_name(eks.cluster_name());
  request.mutable_eks_token()->set_region(region.str());
  ASSIGN_OR_RETURN(const auto answer, fetcher_.Fetch(request, user));
  *login.cluster.mutable_credentials() = FromGateway(answer.value.eks_token());
  login.aws_credentials = signer.name();
  return absl::OkStatus();
}

}  // namespace sandy
