#pragma once

#include <string>

#include "lib/base/status.h"
#include "policy/decision.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

// A request as the API server will understand it: for a resource, or else for a path.
struct KubernetesAction {
  // "list pods", "patch deployments.apps/scale" or "get /version", as Name gives it.
  static absl::StatusOr<KubernetesAction> Parse(absl::string_view text);
  std::string Name() const;

  std::string verb;
  std::string group;
  std::string resource;
  std::string subresource;
  std::string path;
  std::string in_namespace;  // Empty if cluster-wide.
  std::string object;
};

// The grant's first rule for this server. PERMISSION_DENIED, with the line to add, if it has none.
absl::StatusOr<const v1::KubernetesGrant*> FindCluster(const v1::Grant& grant,
                                                       const std::string& server);

Decision DecideKubernetes(const v1::KubernetesGrant& rule, const KubernetesAction& action);

}  // namespace sandy::policy
