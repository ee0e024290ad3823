#include "policy/grant_uses.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "lib/base/text.h"
#include "policy/grant_credentials.h"
#include "policy/grant_snapshot.h"
#include "policy/languages.h"
#include "policy/mcp.h"

namespace sandy::policy {
namespace {

using Terms = GrantUse::Terms;

// Each part has its length before it, so that no two lists give the same key.
std::string KeyFrom(const std::vector<std::string>& parts) {
  std::string key;
  for (const std::string& part : parts) absl::StrAppend(&key, part.size(), ":", part);
  return key;
}

std::string KeyOf(const AwsRequest& request) {
  // This stops compiling if AwsRequest gains a field.
  const auto& [service, operation, requested_role, signing_role, signer_account, accounts, buckets,
               fetches_url, has_unclear_name, confirmed_accounts, unconfirmed_because, unmasks,
               decrypts, delivers_result, invokes_function, requester_pays, stops_own_query,
               ownership_check] = request;
  std::vector<std::string> parts = {
      requested_role,
      signing_role,
      signer_account,
      KeyFrom(accounts),
      absl::StrJoin(confirmed_accounts, ","),
      unconfirmed_because,
      absl::StrCat(fetches_url, has_unclear_name, unmasks, decrypts, delivers_result,
                   invokes_function, requester_pays, stops_own_query, ownership_check)};
  for (const AwsBucket& bucket : buckets) parts.insert(parts.end(), {bucket.name, bucket.owner});
  return KeyFrom(parts);
}

template <typename Rule>
void ClearActions(Rule& rule) {
  rule.clear_access();
  rule.clear_allow_actions();
  rule.clear_deny_actions();
  rule.clear_approve_actions();
}

void ClearWhatUsesDecide(v1::AwsGrant& aws) {
  ClearActions(aws);
  aws.clear_endpoint_override();
  aws.clear_private_cidrs();
  aws.clear_assume_roles();
  aws.clear_credentials();
  aws.clear_buckets();
  aws.clear_deny_buckets();
  aws.clear_accounts();
  for (v1::AccountRules& block : *aws.mutable_account()) ClearActions(block);
}

}  // namespace

GrantUse UseOfAws(const AwsAccessTable& table, AwsRequest request) {
  GrantUse use = {request.Action(), KeyOf(request)};
  use.terms_under = [&table, request = std::move(request)](const v1::Grant& grant) {
    const v1::AwsGrant& aws = grant.aws();
    return Terms{DecideAws(grant, table, request),
                 KeyFrom({aws.endpoint_override(), absl::StrJoin(aws.private_cidrs(), ",")})};
  };
  return use;
}

GrantUse UseOfKubernetes(const std::string& server, KubernetesAction action) {
  GrantUse use = {action.Name(),
                  KeyFrom({server, action.verb, action.group, action.resource, action.subresource,
                           action.path, action.in_namespace, action.object})};
  use.terms_under = [server, action = std::move(action)](const v1::Grant& grant) {
    const absl::StatusOr<const v1::KubernetesGrant*> rule = FindCluster(grant, server);
    if (!rule.ok()) return Terms{{false, Message(rule.status())}};
    v1::KubernetesGrant route = **rule;
    ClearActions(route);
    route.clear_namespaces();
    route.clear_proxy_services();
    route.clear_credentials();  // They are a use of their own.
    return Terms{DecideKubernetes(**rule, action), route.SerializeAsString()};
  };
  return use;
}

GrantUse UseOfEgress(EgressRequest request) {
  GrantUse use = {request.Name(), KeyFrom({request.host, request.method, request.path,
                                           absl::StrCat(request.tls, request.opaque)})};
  use.terms_under = [request = std::move(request)](const v1::Grant& grant) {
    const EgressDecision decided = DecideEgress(grant, request);
    v1::EgressGrant rule = decided.rule >= 0 ? grant.egress(decided.rule) : v1::EgressGrant();
    rule.clear_methods();
    rule.clear_approve_methods();
    rule.clear_path_prefixes();
    return Terms{decided.decision,
                 KeyFrom({rule.SerializeAsString(),
                          decided.server ? decided.server->block->SerializeAsString() : "",
                          IsOpaque(grant, request.host, request.port) ? "opaque" : ""})};
  };
  return use;
}

GrantUse UseOfTool(const std::string& tool) {
  return {"the tool " + Quote(tool), tool,
          [tool](const v1::Grant& grant) { return Terms{DecideTool(grant, tool)}; }};
}

GrantUse UseOfBackend(v1::Backend backend) {
  return {"the " + BackendName(backend) + " back end", "", [backend](const v1::Grant& grant) {
            return Terms{{std::ranges::count(grant.backends(), backend) > 0}};
          }};
}

GrantUse UseOfLanguage(v1::Language language) {
  return {"the language " + LanguageName(language), "",
          [language](const v1::Grant& grant) { return Terms{{AllowsLanguage(grant, language)}}; }};
}

GrantUse UseOfCredentials(const std::string& name) {
  return {"the credentials " + Quote(name), name, [name](const v1::Grant& grant) {
            for (const v1::OperatorCredentials& held : grant.aws().credentials()) {
              if (held.name() == name) return Terms{{true}, held.SerializeAsString()};
            }
            return Terms{{false}};
          }};
}

GrantUse UseOfClusterCredentials(const std::string& name) {
  return {"the Kubernetes credentials " + Quote(name), name, [name](const v1::Grant& grant) {
            const v1::KubernetesGrant* const rule = FindClusterCredentials(grant, name);
            if (rule == nullptr) return Terms{{false}};
            return Terms{{true},
                         KeyFrom({rule->server(), rule->credentials().SerializeAsString()})};
          }};
}

bool KeepsAccessBeyondUses(v1::Grant before, v1::Grant after) {
  for (v1::Grant* grant : {&before, &after}) {
    grant->clear_backends();
    grant->clear_languages();
    grant->clear_kubernetes();
    grant->clear_egress();
    grant->clear_prometheus();
    grant->clear_loki();
    ClearWhatUsesDecide(*grant->mutable_aws());
    ClearServersAndTools(*grant->mutable_mcp());
    // A server's plan keeps these two, so a change to them stops the servers and nothing else.
    grant->mutable_mcp()->clear_config();
    grant->mutable_mcp()->clear_config_variable();
  }
  return KeepsAccess(std::move(before), std::move(after));
}

}  // namespace sandy::policy
