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
    // For a context that `is_held_by_operator`: its `target`, completed with what the operator's
    // files say. Fails if they are for another server than the rule's.
    absl::StatusOr<gateway::Kubernetes> TargetWith(v1::KubernetesCluster read) const;

    // Stands in for this context, and has its requests refused for this reason.
    gateway::UnusableContext Unusable(const absl::Status& why) const;

    gateway::Kubernetes target;  // Includes the context's name.
    v1::KubernetesGrant rule;
    std::string server;
    std::string default_namespace;
    bool is_named;  // The user asked for it, so results list it even if it is not used.
    // It uses `rule.credentials()`, so `target` has only a name and a placeholder so far.
    bool is_held_by_operator = false;
  };

  // Null if the run has none of that name.
  const Context* Find(const std::string& name) const;

  std::vector<Context> contexts;
  // These are in the sandbox's kubeconfig too, so that a client that tries one is told why it
  // fails.
  std::vector<gateway::UnusableContext> unusable;
  std::string current;  // The sandbox's current context, which is in one of the two lists.
};

}  // namespace sandy
