#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "gateway/filters/secret_scanner.h"
#include "gateway/net/tls.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

// One kubeconfig context of a run, with one set of credentials. A renewal creates a new Cluster
// with its own TlsClientConfig, so connections made with the old client certificate are not reused.
struct Cluster {
  Cluster(Kubernetes given, const std::string& bundle_path, std::string renewal_failure = "");

  // Fails, with the reason, if the credentials cannot be used at `now`.
  absl::Status CheckUsable(absl::Time now) const;

  Kubernetes settings;
  std::string failure;  // Why the client could not supply credentials, when it last tried.
  SecretScanner scanner;
  std::shared_ptr<TlsClientConfig> trust;
};

// A run's contexts. All are served at one name, and told apart by their placeholder tokens.
class Clusters {
 public:
  Clusters(const OpenRun& open, std::string bundle_path);

  // The one for a request with this Authorization header.
  absl::StatusOr<std::shared_ptr<const Cluster>> Find(absl::string_view authorization) const;

  // Does nothing if `renew` is for another source.
  void Apply(const Renew& renew);

 private:
  std::string bundle_path_;
  std::vector<UnusableContext> unusable_;
  std::vector<std::shared_ptr<const Cluster>> clusters_;
};

}  // namespace sandy::gateway
