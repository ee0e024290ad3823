#include "sandyd/gateway/kubernetes/cluster.h"

#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::gateway {

Cluster::Cluster(Kubernetes given, const std::string& bundle_path)
    : settings(std::move(given)),
      screen({settings.credentials().token()}),
      trust(std::make_shared<Trust>(
          Trust::Sources{.bundle_path = bundle_path,
                         .roots_pem = settings.ca_pem(),
                         .certificate_pem = settings.credentials().client_certificate_pem(),
                         .key_pem = settings.credentials().client_key_pem()})) {}

absl::Status Cluster::CheckUsable(absl::string_view authorization, absl::Time now) const {
  if (!settings.absence().empty()) return absl::PermissionDeniedError(settings.absence());
  if (settings.placeholder_token().empty()) {
    return absl::PermissionDeniedError("this run has no Kubernetes cluster");
  }
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme) ||
      authorization.substr(kScheme.size()) != settings.placeholder_token()) {
    return absl::PermissionDeniedError(
        "the request lacks this run's placeholder token; use KubeConfig.loadFromDefault()");
  }
  const KubernetesCredentials& credentials = settings.credentials();
  const absl::Time expiry = absl::FromUnixMillis(credentials.expires_at_ms());
  if (credentials.expires_at_ms() != 0 && now >= expiry) {
    return absl::PermissionDeniedError(
        absl::StrCat("the Kubernetes credentials expired at ", FormatTimestamp(expiry),
                     " and were not renewed; log in to the cluster again"));
  }
  // It goes into a header.
  if (Printable(credentials.token()) != credentials.token()) {
    return absl::PermissionDeniedError(
        "the Kubernetes token holds control characters; check the kubeconfig");
  }
  return absl::OkStatus();
}

}  // namespace sandy::gateway
