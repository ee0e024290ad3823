#include "policy/grant_snapshot.h"

#include <algorithm>

#include "policy/aws_accounts.h"
#include "policy/languages.h"

namespace sandy::policy {
namespace {

bool Same(const std::string& a, const std::string& b) { return a == b; }
bool Same(int a, int b) { return a == b; }
bool Same(const google::protobuf::Message& a, const google::protobuf::Message& b) {
  return a.SerializeAsString() == b.SerializeAsString();
}

// Makes the two equal if `larger` has every entry of `smaller`.
template <typename List>
void IgnoreExtras(List* larger, const List& smaller) {
  const auto is_there = [larger](const auto& entry) {
    return std::any_of(larger->begin(), larger->end(),
                       [&entry](const auto& other) { return Same(entry, other); });
  };
  if (std::all_of(smaller.begin(), smaller.end(), is_there)) *larger = smaller;
}

template <typename Rule>
void IgnoreWiderActions(Rule& before, Rule& after) {
  // A new entry takes away whatever it matches that needed no approval before.
  if (before.access() != v1::FULL && before.allow_actions().empty()) {
    IgnoreExtras(after.mutable_approve_actions(), before.approve_actions());
  }
  before.set_access(std::max(before.access(), after.access()));
  IgnoreExtras(after.mutable_allow_actions(), before.allow_actions());
  IgnoreExtras(before.mutable_deny_actions(), after.deny_actions());
}

// All the rules that hold in one account, in the form of a block.
v1::AccountRules RulesIn(const v1::AwsGrant& aws, const std::string& account) {
  v1::AccountRules rules;
  if (const v1::AccountRules* block = FindAccountBlock(aws, account)) {
    rules = *block;
    rules.clear_ids();
  } else {
    rules.set_access(aws.access());
    *rules.mutable_allow_actions() = aws.allow_actions();
    *rules.mutable_approve_actions() = aws.approve_actions();
  }
  rules.mutable_deny_actions()->MergeFrom(aws.deny_actions());
  return rules;
}

// For each account that has a block in either.
bool KeepsAccountRules(const v1::AwsGrant& before, const v1::AwsGrant& after) {
  const auto keeps = [&](const std::string& account) {
    v1::AccountRules was = RulesIn(before, account);
    v1::AccountRules is = RulesIn(after, account);
    IgnoreWiderActions(was, is);
    return Same(was, is);
  };
  const auto keeps_all = [&](const v1::AccountRules& block) {
    return std::ranges::all_of(block.ids(), keeps);
  };
  return std::ranges::all_of(before.account(), keeps_all) &&
         std::ranges::all_of(after.account(), keeps_all);
}

void IgnoreWider(v1::AwsGrant& before, v1::AwsGrant& after) {
  if (!KeepsAccountRules(before, after)) return;
  before.clear_account();
  after.clear_account();
  IgnoreWiderActions(before, after);
  IgnoreExtras(after.mutable_private_cidrs(), before.private_cidrs());
  IgnoreExtras(after.mutable_assume_roles(), before.assume_roles());
  IgnoreExtras(after.mutable_credentials(), before.credentials());
  IgnoreExtras(after.mutable_buckets(), before.buckets());
  IgnoreExtras(before.mutable_deny_buckets(), after.deny_buckets());
  IgnoreExtras(after.mutable_accounts(), before.accounts());
  // Like limits, they apply to the next run.
  before.clear_hourly_caps();
  after.clear_hourly_caps();
}

void IgnoreWider(v1::MaskingGrant& before, v1::MaskingGrant& after) {
  IgnoreExtras(before.mutable_secret_names(), after.secret_names());
  IgnoreExtras(after.mutable_plain_names(), before.plain_names());
  IgnoreExtras(after.mutable_unmasked_actions(), before.unmasked_actions());
}

void IgnoreWider(v1::KubernetesGrant& before, v1::KubernetesGrant& after) {
  IgnoreWiderActions(before, after);
  IgnoreExtras(after.mutable_private_cidrs(), before.private_cidrs());
  IgnoreExtras(after.mutable_proxy_services(), before.proxy_services());
  if (!before.has_credentials()) after.clear_credentials();
  // An empty list is all namespaces.
  if (after.namespaces().empty()) before.clear_namespaces();
  if (!before.namespaces().empty()) IgnoreExtras(after.mutable_namespaces(), before.namespaces());
}

void IgnoreWider(v1::McpGrant& before, v1::McpGrant& after) {
  if (before.tools().empty()) IgnoreExtras(after.mutable_approve_tools(), before.approve_tools());
  IgnoreExtras(after.mutable_packages(), before.packages());
  IgnoreExtras(after.mutable_tools(), before.tools());
  IgnoreExtras(after.mutable_programs(), before.programs());
  IgnoreExtras(after.mutable_remote(), before.remote());
  IgnoreExtras(after.mutable_aws_readers(), before.aws_readers());
  IgnoreExtras(after.mutable_kubernetes_readers(), before.kubernetes_readers());
  IgnoreExtras(after.mutable_read_only_paths(), before.read_only_paths());
  IgnoreExtras(after.mutable_writable_paths(), before.writable_paths());
  if (before.config().empty()) after.clear_config();
  IgnoreExtras(after.mutable_config_variable(), before.config_variable());
  for (v1::McpGrant* mcp : {&before, &after}) {
    mcp->clear_servers();
    mcp->clear_idle_seconds();
  }
}

}  // namespace

bool KeepsAccess(v1::Grant before, v1::Grant after) {
  for (v1::Grant* grant : {&before, &after}) {
    grant->clear_name();
    grant->clear_users();
    grant->clear_groups();
    grant->clear_oidc_subjects();
    grant->clear_oidc_groups();
    grant->clear_limits();
    grant->clear_manage_images();
    grant->clear_keep_bodies();
    grant->clear_approvers();
    grant->clear_libraries();  // The list of libraries is not a security boundary.
  }
  IgnoreExtras(after.mutable_backends(), before.backends());
  for (const v1::Language language : {v1::TYPESCRIPT, v1::PYTHON, v1::SHELL}) {
    if (AllowsLanguage(before, language) && !AllowsLanguage(after, language)) return false;
  }
  before.clear_languages();
  after.clear_languages();
  // An absent block allowed nothing, so whatever takes its place is an addition.
  if (!before.has_aws()) after.clear_aws();
  if (!before.has_mcp()) after.clear_mcp();
  IgnoreWider(*before.mutable_aws(), *after.mutable_aws());
  IgnoreWider(*before.mutable_mcp(), *after.mutable_mcp());
  IgnoreWider(*before.mutable_masking(), *after.mutable_masking());
  // The first rule for a host applies, so only those added at the end take nothing away.
  while (after.egress_size() > before.egress_size()) after.mutable_egress()->RemoveLast();
  while (after.loki_size() > before.loki_size()) after.mutable_loki()->RemoveLast();
  while (after.prometheus_size() > before.prometheus_size()) {
    after.mutable_prometheus()->RemoveLast();
  }
  while (after.kubernetes_size() > before.kubernetes_size()) {
    after.mutable_kubernetes()->RemoveLast();
  }
  for (int i = 0; i < after.kubernetes_size(); ++i) {
    IgnoreWider(*before.mutable_kubernetes(i), *after.mutable_kubernetes(i));
  }
  return Same(before, after);
}

std::string WhyAccessEnded(const Policy& policy, const Caller& caller) {
  return policy.WhyWithheld(caller).value_or(kGrantNarrowed);
}

}  // namespace sandy::policy
