#include "sandyd/runs/rulings.h"

#include <absl/strings/str_cat.h>

#include "lib/base/mask_refusal.h"
#include "policy/aws_actions.h"
#include "policy/kubernetes.h"

namespace sandy {
namespace {

bool IsWrite(const gateway::AwsCall& call, const policy::AwsAccessTable& table) {
  const std::string action = absl::StrCat(call.service(), ":", call.operation());
  return policy::CorrectedLevel(table, action) >= policy::AwsLevel::kWrite;
}

bool IsWrite(const gateway::KubernetesCall& call) {
  return call.verb() != "get" && call.verb() != "list" && call.verb() != "watch";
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

}  // namespace

Ruling Rule(const gateway::Intent& intent, const RunOrder& order,
            const policy::AwsAccessTable& aws_table) {
  Ruling ruling = {RawName(intent), {false, "no grant allows it"}};
  if (intent.kind() == gateway::Intent::REQUEST) {
    if (intent.has_aws()) ruling = RuleOnAws(intent, order.grant, aws_table);
    if (intent.has_kubernetes()) ruling = RuleOnKubernetes(intent, order.access);
    if (intent.has_egress()) ruling = RuleOnEgress(intent, order.grant);
  }
  if (intent.has_aws()) ruling.is_write = IsWrite(intent.aws(), aws_table);
  if (intent.has_kubernetes()) ruling.is_write = IsWrite(intent.kubernetes());
  if (ruling.decision.allowed && ruling.is_write && intent.holds_mask()) {
    ruling.decision = {false, absl::StrCat("Sandy refused ", ruling.action, ": ", kHoldsMask)};
  }
  if (!intent.refusal().empty()) ruling.decision = {false, intent.refusal()};
  return ruling;
}

}  // namespace sandy
