#include "sandyd/runs/request_decision.h"

#include <absl/strings/str_cat.h>

#include "lib/base/mask_refusal.h"
#include "policy/kubernetes.h"

namespace sandy {
namespace {

bool IsWrite(const gateway::KubernetesCall& call) {
  return call.verb() != "get" && call.verb() != "list" && call.verb() != "watch";
}

Ruling RuleOnKubernetes(const gateway::Intent& intent, const ClusterAccess& access) {
  const gateway::KubernetesCall& call = intent.kubernetes();
  const ClusterAccess::Context* const context = access.Find(call.context());
  const policy::KubernetesAction action = {call.verb(),        call.group(),  call.resource(),
                                           call.subresource(), intent.path(), call.namespace_(),
                                           call.name()};
  return {call.verb().empty() ? RawName(intent) : action.Name(),
          context != nullptr ? policy::DecideKubernetes(context->rule, action)
                             : policy::Decision{false, access.absence},
          {{"server", context != nullptr ? context->server : ""},
           {"context", context != nullptr ? call.context() : ""},
           {"namespace", call.namespace_()},
           {"name", call.name()}}};
}

}  // namespace

Ruling Rule(const gateway::Intent& intent, const RunOrder& order, AwsJudge& aws) {
  Ruling ruling = {RawName(intent), {false, "no grant allows it"}};
  if (intent.kind() == gateway::Intent::REQUEST) {
    if (intent.has_aws()) ruling = aws.Rule(intent);
    if (intent.has_kubernetes()) ruling = RuleOnKubernetes(intent, order.access.clusters);
    if (intent.has_egress()) ruling = RuleOnEgress(intent, order.grant);
  }
  if (intent.has_kubernetes()) ruling.is_write = IsWrite(intent.kubernetes());
  if (ruling.decision.allowed && ruling.is_write && intent.holds_mask()) {
    ruling.decision = {false, absl::StrCat("Sandy refused ", ruling.action, ": ", kHoldsMask)};
  }
  if (!intent.refusal().empty()) ruling.decision = {false, intent.refusal()};
  return ruling;
}

}  // namespace sandy
