#include "sandyd/runs/rulings.h"

#include <absl/strings/str_cat.h>

#include "policy/egress.h"
#include "policy/kubernetes.h"

namespace sandy {
namespace {

// For a request that has no better name.
std::string RawName(const gateway::Intent& intent) {
  if (intent.kind() == gateway::Intent::LOOKUP) return "resolve " + intent.host();
  if (intent.method().empty())
    return intent.host().empty() ? "connect" : "connect to " + intent.host();
  return absl::StrCat(intent.method(), " ", intent.host(), intent.path());
}

Ruling RuleOnAws(const gateway::Intent& intent, const v1::Grant& grant,
                 const policy::AwsAccessTable& table) {
  const gateway::AwsCall& call = intent.aws();
  return {
      call.operation().empty() ? RawName(intent)
                               : absl::StrCat(call.service(), ":", call.operation()),
      policy::DecideAws(grant, table, call.service(), call.operation(), call.requested_role_arn()),
      {{"region", call.region()},
       {"account", call.account_id()},
       {"profile", call.profile()},
       {"role", call.assumed_role_arn()},
       {"requestedRole", call.requested_role_arn()}}};
}

Ruling RuleOnKubernetes(const gateway::Intent& intent, const RunAccess& access) {
  const gateway::KubernetesCall& call = intent.kubernetes();
  const policy::KubernetesAction action = {call.verb(),        call.group(),  call.resource(),
                                           call.subresource(), intent.path(), call.namespace_(),
                                           call.name()};
  return {call.verb().empty() ? RawName(intent) : action.Name(),
          access.kubernetes_rule ? policy::DecideKubernetes(*access.kubernetes_rule, action)
                                 : policy::Decision{false, access.kubernetes.absence()},
          {{"server", access.kubernetes_server},
           {"namespace", call.namespace_()},
           {"name", call.name()}}};
}

Ruling RuleOnEgress(const gateway::Intent& intent, const v1::Grant& grant) {
  const gateway::EgressCall& call = intent.egress();
  const policy::EgressRequest request = {intent.host(), call.port(),     call.tls(),
                                         call.opaque(), intent.method(), intent.path()};
  policy::EgressDecision decided = policy::DecideEgress(grant, request);
  return {request.Name(), std::move(decided.decision), {{"port", call.port()}}, decided.rule};
}

}  // namespace

Ruling Rule(const gateway::Intent& intent, const RunOrder& order,
            const policy::AwsAccessTable& aws_table) {
  Ruling ruling = {RawName(intent), {false, "no grant allows it"}};
  if (intent.kind() == gateway::Intent::REQUEST) {
    if (intent.has_aws()) ruling = RuleOnAws(intent, order.grant, aws_table);
    if (intent.has_kubernetes()) ruling = RuleOnKubernetes(intent, order.access);
    if (intent.has_egress()) ruling = RuleOnEgress(intent, order.grant);
  }
  if (!intent.refusal().empty()) ruling.decision = {false, intent.refusal()};
  return ruling;
}

}  // namespace sandy
