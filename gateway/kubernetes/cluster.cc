#include "gateway/kubernetes/cluster.h"

#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/credential_sources.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::gateway {

Cluster::Cluster(Kubernetes given, const std::string& bundle_path, std::string renewal_failure)
    : settings(std::move(given)),
      failure(std::move(renewal_failure)),
      scanner({settings.credentials().token()}),
      trust(std::make_shared<TlsClientConfig>(TlsClientConfig::Sources{
          .bundle_path = bundle_path,
          .roots_pem = settings.ca_pem(),
          .certificate_pem = settings.credentials().client_certificate_pem(),
          .key_pem = settings.credentials().client_key_pem()})) {}

absl::Status Cluster::CheckUsable(absl::Time now) const {
  if (!settings.has_credentials()) {
    return absl::PermissionDeniedError(
        failure.empty()
            ? "the client that started this run did not supply its Kubernetes credentials in time"
            : failure);
  }
  const KubernetesCredentials& credentials = settings.credentials();
  const absl::Time expiry = absl::FromUnixMillis(credentials.expires_at_ms());
  if (credentials.expires_at_ms() != 0 && now >= expiry) {
    return absl::PermissionDeniedError(absl::StrCat(
        "the Kubernetes credentials expired at ", FormatTimestamp(expiry), " and were not renewed",
        failure.empty() ? "; log in to the cluster again" : ": " + failure));
  }
  // It goes into a header.
  if (Printable(credentials.token()) != credentials.token()) {
    return absl::PermissionDeniedError(
        "the Kubernetes token holds control characters; check the kubeconfig");
  }
  return absl::OkStatus();
}

Clusters::Clusters(const OpenRun& open, std::string bundle_path)
    : bundle_path_(std::move(bundle_path)),
      unusable_(open.unusable_contexts().begin(), open.unusable_contexts().end()) {
  for (const Kubernetes& given : open.clusters()) {
    clusters_.push_back(std::make_shared<const Cluster>(given, bundle_path_));
  }
}

absl::StatusOr<std::shared_ptr<const Cluster>> Clusters::Find(
    absl::string_view authorization) const {
  constexpr absl::string_view kScheme = "Bearer ";
  if (authorization.size() > kScheme.size() && absl::StartsWithIgnoreCase(authorization, kScheme)) {
    const absl::string_view token = authorization.substr(kScheme.size());
    for (const auto& cluster : clusters_) {
      if (token == cluster->settings.placeholder_token()) return cluster;
    }
    for (const UnusableContext& context : unusable_) {
      if (token == context.placeholder_token())
        return absl::PermissionDeniedError(context.reason());
    }
  }
  if (clusters_.empty()) {
    return absl::PermissionDeniedError(unusable_.empty() ? "this run has no Kubernetes cluster"
                                                         : unusable_.front().reason());
  }
  return absl::PermissionDeniedError(
      "the request lacks this run's placeholder token; use the sandbox's ~/.kube/config, as "
      "KubeConfig.loadFromDefault() does");
}

void Clusters::Apply(const Renew& renew) {
  for (auto& cluster : clusters_) {
    if (KubernetesSource(cluster->settings.context()) != renew.source()) continue;
    Kubernetes settings = cluster->settings;
    if (renew.has_kubernetes()) *settings.mutable_credentials() = renew.kubernetes();
    cluster = std::make_shared<const Cluster>(std::move(settings), bundle_path_, renew.failure());
  }
}

}  // namespace sandy::gateway
