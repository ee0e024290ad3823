#pragma once

#include <string>
#include <vector>

#include "lib/base/status.h"
#include "sandy/internal/gateway.pb.h"
#include "sandy/v1/policy.pb.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy {

// The Kubernetes contexts that a run may use.
struct ClusterAccess {
  static absl::StatusOr<ClusterAccess> Parse(const v1::StartRunRequest& request,
                                             const v1::Grant& grant);

  struct Context {
    gateway::Kubernetes target;  // Includes the context's name.
    v1::KubernetesGrant rule;
    std::string server;
    std::string default_namespace;
    bool is_named;  // The user asked for it, and it is not merely their current one.
  };

  // Null if the run has none of that name.
  const Context* Find(const std::string& name) const;

  std::vector<Context> contexts;  // The first is the sandbox's current one.
  std::string absence;  // Why `contexts` is empty, to tell a script that tries Kubernetes.
};

}  // namespace sandy
