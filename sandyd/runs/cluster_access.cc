#include "sandyd/runs/cluster_access.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/hosts.h"
#include "lib/base/limits.h"
#include "lib/base/placeholder.h"
#include "lib/base/text.h"
#include "policy/endpoint.h"
#include "policy/grant_credentials.h"
#include "policy/kubernetes.h"
#include "sandyd/gateways/upstream.h"
#include "sandyd/runs/credentials.h"

namespace sandy {
namespace {

using Context = ClusterAccess::Context;

constexpr int kMaxContexts = 16;
constexpr size_t kMaxContextNameBytes = 256;
constexpr absl::string_view kAddToBlock =
    "an operator can allow it by adding to this cluster's block: ";

absl::Status CheckContextName(const std::string& name) {
  if (!name.empty() && name.size() <= kMaxContextNameBytes && Printable(name) == name) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "its name must have from 1 to ", kMaxContextNameBytes, " bytes, and no control character"));
}

absl::Status CheckShape(const v1::KubernetesCluster& cluster, const std::string& tls_name) {
  RETURN_IF_ERROR(CheckContextName(cluster.context()));
  const auto absent_or_name = [](const std::string& text) {
    return text.empty() || IsHostName(text);
  };
  if (absent_or_name(cluster.namespace_()) && absent_or_name(tls_name) &&
      cluster.ca_pem().size() <= 512 * kKiB) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "it has an invalid namespace or tls-server-name, or over 512 KiB of CA certificates");
}

// The gateway dials only a proxy that the grant names, so the kubeconfig's must be that one.
absl::Status CheckProxy(const std::string& proxy_url, const v1::KubernetesGrant& rule) {
  if (proxy_url.empty()) return absl::OkStatus();
  const absl::StatusOr<policy::Endpoint> wanted = policy::Endpoint::ParseWithPath(proxy_url);
  if (!wanted.ok() || wanted->tls || !wanted->path.empty()) {
    return absl::InvalidArgumentError(
        "Sandy supports only a proxy-url of the form http://HOST:PORT");
  }
  if (IsSameServer(*wanted, rule.proxy())) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat("the grant does not name its proxy-url; ",
                                                  kAddToBlock, "kubernetes { proxy: \"", proxy_url,
                                                  "\" }"));
}

absl::StatusOr<gateway::Upstream> UpstreamOf(const policy::Endpoint& server,
                                             const v1::KubernetesGrant& rule) {
  gateway::Upstream upstream = ToUpstream(server);
  // Allow any address only for an exact host. Under a wildcard the user chooses the name, and so
  // may control its address.
  upstream.set_any_address(!absl::StrContains(rule.server(), '*'));
  *upstream.mutable_private_cidrs() = rule.private_cidrs();
  if (!rule.proxy().empty()) {
    ASSIGN_OR_RETURN(const policy::Endpoint proxy, policy::Endpoint::Parse(rule.proxy()));
    *upstream.mutable_proxy() = ToDirectUpstream(proxy);
  }
  return upstream;
}

// `rule` must be the one for the cluster's server.
absl::StatusOr<gateway::Kubernetes> GatewayTargetOf(const v1::KubernetesCluster& cluster,
                                                    const v1::KubernetesGrant& rule) {
  ASSIGN_OR_RETURN(const policy::Endpoint server,
                   policy::Endpoint::ParseWithPath(cluster.server()));
  const std::string tls_name = absl::AsciiStrToLower(cluster.tls_server_name());
  RETURN_IF_ERROR(CheckShape(cluster, tls_name));
  if (!tls_name.empty() && tls_name != server.host &&
      std::count(rule.tls_server_names().begin(), rule.tls_server_names().end(), tls_name) == 0) {
    return absl::PermissionDeniedError(
        absl::StrCat("its tls-server-name is not its server's host; ", kAddToBlock,
                     "kubernetes { tls_server_names: \"", tls_name, "\" }"));
  }
  RETURN_IF_ERROR(CheckProxy(cluster.proxy_url(), rule));

  gateway::Kubernetes target;
  target.set_context(cluster.context());
  target.set_placeholder_token(placeholder::NewToken());
  ASSIGN_OR_RETURN(*target.mutable_server(), UpstreamOf(server, rule));
  target.set_path_prefix(server.path);
  target.set_ca_pem(cluster.ca_pem());
  target.set_tls_server_name(tls_name);
  target.set_on_demand(cluster.on_demand());
  if (cluster.has_credentials() || !cluster.on_demand()) {
    ASSIGN_OR_RETURN(*target.mutable_credentials(), ToGateway(cluster.credentials()));
  }
  return target;
}

// Nothing in it comes from the user, who could otherwise have the operator's credentials sent
// through a proxy, or under a CA or a TLS name, of their own choice.
Context OperatorsContext(const v1::KubernetesGrant& rule, bool is_named) {
  Context context = {.rule = rule,
                     .server = rule.server(),
                     .default_namespace = rule.credentials().namespace_(),
                     .is_named = is_named,
                     .is_held_by_operator = true};
  context.target.set_context(rule.credentials().name());
  context.target.set_placeholder_token(placeholder::NewToken());
  return context;
}

absl::StatusOr<Context> ParseContext(const v1::KubernetesCluster& cluster, const v1::Grant& grant) {
  const bool is_named = cluster.choice() == v1::KubernetesCluster::NAMED;
  if (cluster.from_grant()) {
    const v1::KubernetesGrant* const rule =
        policy::FindClusterCredentials(grant, cluster.context());
    if (rule != nullptr) return OperatorsContext(*rule, is_named);
    return absl::NotFoundError(
        "your grant has no credentials of that name; sandy_access and `sandyctl access` list them");
  }
  if (!cluster.problem().empty())
    return absl::InvalidArgumentError(ClientReason(cluster.problem()));
  ASSIGN_OR_RETURN(const v1::KubernetesGrant* rule, policy::FindCluster(grant, cluster.server()));
  ASSIGN_OR_RETURN(gateway::Kubernetes target, GatewayTargetOf(cluster, *rule));
  return Context{std::move(target), *rule, cluster.server(), cluster.namespace_(), is_named};
}

// Makes the grant's first credentials the current context of a run that brings none. `names` are
// those in the request, where one may mean a context of the user's own.
void DefaultToOperatorsContext(const v1::Grant& grant, const std::set<std::string>& names,
                               ClusterAccess& access) {
  const auto rule = std::ranges::find_if(grant.kubernetes(), &v1::KubernetesGrant::has_credentials);
  if (rule == grant.kubernetes().end()) return;
  const std::string& name = rule->credentials().name();
  if (!names.contains(name)) access.contexts.push_back(OperatorsContext(*rule, /*is_named=*/false));
  const Context* const context = access.Find(name);
  if (context != nullptr && context->is_held_by_operator) access.current = name;
}

gateway::UnusableContext UnusableContextOf(const std::string& name, absl::string_view reason) {
  gateway::UnusableContext context;
  context.set_context(name);
  context.set_placeholder_token(placeholder::NewToken());
  context.set_reason(ClientReason(reason));
  return context;
}

}  // namespace

absl::StatusOr<ClusterAccess> ClusterAccess::Parse(const v1::StartRunRequest& request,
                                                   const v1::Grant& grant) {
  if (request.kubernetes_size() > kMaxContexts) {
    return absl::OutOfRangeError(
        absl::StrCat("a run can have at most ", kMaxContexts, " Kubernetes contexts"));
  }
  ClusterAccess access;
  std::string absence = request.kubernetes_absence();
  std::set<std::string> names;
  for (const v1::KubernetesCluster& cluster : request.kubernetes()) {
    const std::string& name = cluster.context();
    const bool is_new = names.insert(name).second;
    const bool is_mentioned = cluster.choice() == v1::KubernetesCluster::MENTIONED;
    absl::StatusOr<Context> context =
        is_new ? ParseContext(cluster, grant) : absl::InvalidArgumentError("it is given twice");
    if (context.ok()) {
      if (access.current.empty() && !is_mentioned) access.current = name;
      access.contexts.push_back(*std::move(context));
      continue;
    }
    absl::Status why =
        Annotate(context.status(), "cannot use the Kubernetes context " + Quote(name));
    // A context that nobody asked for must not stop the run.
    if (cluster.choice() == v1::KubernetesCluster::NAMED) return why;
    if (!is_mentioned) absence = Message(why);
    if (is_new && CheckContextName(name).ok())
      access.unusable.push_back(UnusableContextOf(name, why.message()));
  }
  // A run whose own current context cannot be used must not go to another cluster instead.
  if (std::ranges::count(request.kubernetes(), v1::KubernetesCluster::MENTIONED,
                         &v1::KubernetesCluster::choice) == request.kubernetes_size()) {
    DefaultToOperatorsContext(grant, names, access);
  }
  if (!access.current.empty()) return access;
  // With no current context, a client would try localhost:8080, and never be told why that fails.
  access.current = "sandy";
  while (names.contains(access.current)) access.current += "-";
  if (absence.empty())
    absence = "this run has no Kubernetes cluster; pass kubeContext (--kube-context)";
  access.unusable.insert(access.unusable.begin(), UnusableContextOf(access.current, absence));
  return access;
}

absl::StatusOr<gateway::Kubernetes> Context::TargetWith(v1::KubernetesCluster read) const {
  v1::Grant only_this_rule;
  *only_this_rule.add_kubernetes() = rule;
  if (!policy::FindCluster(only_this_rule, read.server()).ok()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "it is for the server ", Quote(read.server()), ", but its block in the grant is for ",
        Quote(rule.server()), "; correct `server`, or name another `context`"));
  }
  read.set_context(target.context());
  ASSIGN_OR_RETURN(gateway::Kubernetes whole, GatewayTargetOf(read, rule));
  whole.set_placeholder_token(target.placeholder_token());
  return whole;
}

gateway::UnusableContext Context::Unusable(const absl::Status& why) const {
  gateway::UnusableContext refused = UnusableContextOf(target.context(), why.message());
  refused.set_placeholder_token(target.placeholder_token());
  return refused;
}

const Context* ClusterAccess::Find(const std::string& name) const {
  const auto found = std::ranges::find_if(
      contexts, [&name](const Context& context) { return context.target.context() == name; });
  return found != contexts.end() ? &*found : nullptr;
}

}  // namespace sandy
