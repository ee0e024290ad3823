#include "policy/granted_access.h"

#include <algorithm>

#include "policy/approvers.h"
#include "policy/languages.h"
#include "policy/policy.h"

namespace sandy::policy {
namespace {

template <typename Rule>
v1::GrantedAccess::Actions ActionsOf(const Rule& rule) {
  v1::GrantedAccess::Actions actions;
  actions.set_access(rule.access() == v1::FULL        ? "full"
                     : rule.access() == v1::READ_ONLY ? "read-only"
                                                      : "listed");
  *actions.mutable_allowed() = rule.allow_actions();
  *actions.mutable_denied() = rule.deny_actions();
  *actions.mutable_need_approval() = rule.approve_actions();
  return actions;
}

// A pattern in allow_actions counts, whatever it names.
template <typename Rule>
bool AllowsMoreThanReads(const Rule& rule) {
  return rule.access() == v1::FULL || !rule.allow_actions().empty();
}

bool AllowsOtherMethods(const v1::EgressGrant& rule) {
  return rule.opaque_tcp() || std::ranges::any_of(rule.methods(), [](const std::string& method) {
           return method != "GET" && method != "HEAD";
         });
}

// Sandy cannot tell what a third-party server's tool does, so any such tool counts.
bool MayWrite(const v1::Grant& grant) {
  return HasApprovableRequests(grant) || AllowsMoreThanReads(grant.aws()) ||
         std::ranges::any_of(grant.aws().account(), AllowsMoreThanReads<v1::AccountRules>) ||
         std::ranges::any_of(grant.kubernetes(), AllowsMoreThanReads<v1::KubernetesGrant>) ||
         std::ranges::any_of(grant.egress(), AllowsOtherMethods) || !grant.mcp().tools().empty();
}

void DescribeDestinations(const v1::Grant& grant, v1::GrantedAccess& access) {
  if (grant.has_aws()) *access.mutable_aws() = ActionsOf(grant.aws());
  for (const v1::AccountRules& block : grant.aws().account()) {
    v1::GrantedAccess::Accounts& accounts = *access.add_accounts();
    *accounts.mutable_ids() = block.ids();
    *accounts.mutable_actions() = ActionsOf(block);
    accounts.mutable_actions()->mutable_denied()->MergeFrom(grant.aws().deny_actions());
  }
  for (const v1::OperatorCredentials& held : grant.aws().credentials()) {
    v1::GrantedAccess::Profile& profile = *access.add_profiles();
    profile.set_name(held.name());
    profile.set_region(held.region());
  }
  *access.mutable_assume_roles() = grant.aws().assume_roles();
  for (const v1::KubernetesGrant& rule : grant.kubernetes()) {
    v1::GrantedAccess::Cluster& cluster = *access.add_clusters();
    cluster.set_server(rule.server());
    cluster.set_context(rule.credentials().name());
    *cluster.mutable_actions() = ActionsOf(rule);
    *cluster.mutable_namespaces() = rule.namespaces();
  }
  for (const v1::EgressGrant& rule : grant.egress()) {
    v1::GrantedAccess::Host& host = *access.add_hosts();
    host.set_host(rule.host());
    host.set_port(rule.port());
    if (!rule.opaque_tcp()) *host.mutable_methods() = rule.methods();
    *host.mutable_path_prefixes() = rule.path_prefixes();
    *host.mutable_approve_methods() = rule.approve_methods();
  }
  for (const v1::ObservabilityGrant& block : grant.prometheus()) {
    access.add_prometheus_urls(block.url());
  }
  for (const v1::ObservabilityGrant& block : grant.loki()) access.add_loki_urls(block.url());
  *access.mutable_mcp_tools() = grant.mcp().tools();
  *access.mutable_approve_tools() = grant.mcp().approve_tools();
}

}  // namespace

v1::GrantedAccess DescribeAccess(const v1::Grant& grant) {
  v1::GrantedAccess access;
  access.set_grant(grant.name());
  DescribeDestinations(grant, access);
  for (const v1::Language language : {v1::TYPESCRIPT, v1::PYTHON, v1::SHELL}) {
    if (AllowsLanguage(grant, language)) access.add_languages(LanguageName(language));
  }
  for (int i = 0; i < grant.backends_size(); ++i)
    access.add_backends(BackendName(grant.backends(i)));
  for (const std::string& user : grant.approvers().users()) access.add_approvers("user " + user);
  for (const std::string& subject : grant.approvers().oidc_subjects())
    access.add_approvers("remote user " + subject);
  for (const std::string& group : grant.approvers().oidc_groups())
    access.add_approvers("remote group " + group);
  for (const std::string& group : grant.approvers().groups())
    access.add_approvers("group " + group);
  access.set_manage_images(grant.manage_images());
  access.set_may_write(MayWrite(grant));
  access.set_timeout_seconds(grant.limits().timeout_seconds());
  return access;
}

}  // namespace sandy::policy
