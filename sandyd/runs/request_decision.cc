#include "sandyd/runs/request_decision.h"

#include <absl/strings/str_cat.h>

#include "lib/base/mask_refusal.h"
#include "policy/kubernetes.h"

namespace sandy {
namespace {

bool IsWrite(const gateway::KubernetesCall& call) {
  return call.verb() != "get" && call.verb() != "list" && call.verb() != "watch";
}

// A load balancer may route by the TLS name, so that is part of which cluster it is. The
// grant's own credentials bring their own TLS name.
std::string ClusterTargetOf(const ClusterAccess::Context& context) {
  if (context.is_held_by_operator) {
    return absl::StrCat("cluster ", context.server, " with the grant's credentials ",
                        context.target.context());
  }
  const std::string& tls_name = context.target.tls_server_name();
  return absl::StrCat("cluster ", context.server, tls_name.empty() ? "" : " as ", tls_name);
}

RequestDecision DecideKubernetesRequest(const gateway::Intent& intent,
                                        const ClusterAccess& access) {
  const gateway::KubernetesCall& call = intent.kubernetes();
  const ClusterAccess::Context* const context = access.Find(call.context());
  const policy::KubernetesAction action = {call.verb(),        call.group(),  call.resource(),
                                           call.subresource(), intent.path(), call.namespace_(),
                                           call.name()};
  return {.action = call.verb().empty() ? RawName(intent) : action.Name(),
          .decision = context != nullptr
                          ? policy::DecideKubernetes(context->rule, action)
                          : policy::Decision{false, "this run has no such Kubernetes context"},
          .details = {{"server", context != nullptr ? context->server : ""},
                      {"context", context != nullptr ? call.context() : ""},
                      {"namespace", call.namespace_()},
                      {"name", call.name()}},
          .target = context != nullptr ? ClusterTargetOf(*context) : "",
          .use = context != nullptr
                     ? std::optional(policy::UseOfKubernetes(context->server, action))
                     : std::nullopt};
}

}  // namespace

RequestDecision DecideRequest(const gateway::Intent& intent, const v1::Grant& grant,
                              const ClusterAccess& clusters, AwsAuthorizer& aws) {
  RequestDecision decided = {RawName(intent), {false, "no grant allows it"}};
  if (intent.kind() == gateway::Intent::REQUEST) {
    if (intent.has_aws()) decided = aws.DecideRequest(intent);
    if (intent.has_kubernetes()) decided = DecideKubernetesRequest(intent, clusters);
    if (intent.has_egress()) decided = DecideEgressRequest(intent, grant);
  }
  if (intent.has_kubernetes()) decided.is_write = IsWrite(intent.kubernetes());
  // A use's name may end up in the audit log, where a secret in a host or a path must not.
  if (decided.use && !(intent.recorded_host().empty() && intent.recorded_path().empty())) {
    decided.use->key += std::exchange(decided.use->name, "one of the run's requests");
  }
  if (intent.reads_for_approval()) decided.details.emplace_back("purpose", "approval_read");
  // For an approved request to Kubernetes, the gateway puts the real value back or else refuses.
  const bool is_restored = decided.decision.needs_approval && intent.has_kubernetes();
  if (decided.decision.IsPossible() && decided.is_write && intent.holds_mask() && !is_restored) {
    decided.decision = {false, absl::StrCat("Sandy refused ", decided.action, ": ", kHoldsMask)};
  }
  if (!intent.refusal().empty()) decided.decision = {false, intent.refusal()};
  return decided;
}

}  // namespace sandy
