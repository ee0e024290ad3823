#include "client/credentials/cluster_access.h"

#include <set>

#include <absl/strings/str_cat.h>

#include "client/credentials/access_cache.h"
#include "client/credentials/kube_credentials.h"
#include "client/credentials/mentions.h"
#include "lib/base/credential_sources.h"
#include "lib/base/text.h"
#include "policy/kubernetes.h"

namespace sandy::client {
namespace {

constexpr absl::Duration kTokenFileInterval = absl::Seconds(1);
constexpr size_t kMaxContexts = 16;

// A renewal always asks the source; only a run's first credentials can come from `cache`.
CredentialSource ContextSource(const KubeContext& context, const Environment& environment,
                               AccessCache* cache) {
  CredentialSource source = {.id = KubernetesSource(context.name),
                             .name = "the credentials of the context " + Quote(context.name),
                             .on_demand = NeedsHelper(context.user)};
  if (!source.on_demand) cache = nullptr;
  const std::string key = cache != nullptr ? CacheKey(context) : "";
  source.read = [=](const std::stop_token& stop) -> absl::StatusOr<Renewal> {
    Renewal renewal;
    ASSIGN_OR_RETURN(*renewal.mutable_kubernetes(),
                     ReadKubeCredentials(context, environment, stop));
    if (cache != nullptr) cache->Keep(key, renewal, renewal.kubernetes().expires_at_ms());
    return renewal;
  };
  if (cache != nullptr) cache->Find(key, source.first);
  if (!context.user.token_file.empty()) source.reread_every = kTokenFileInterval;
  return source;
}

// sandyd decides again when the run starts. It is asked first so that no plugin runs, or starts a
// login, for a cluster that would be refused.
absl::Status CheckListed(const Daemon& daemon, const KubeContext& context) {
  v1::ExplainRequest question;
  question.set_kubernetes_server(context.cluster.server);
  ASSIGN_OR_RETURN(const v1::Explanation answer, daemon.Explain(question));
  if (answer.allowed()) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat("cannot use the Kubernetes context ",
                                                  Quote(context.name), ": ", answer.reason()));
}

// An empty `name` is the current context. Unless the context is NAMED, its helper does not run
// until a request needs it.
absl::Status AddContext(const Daemon& daemon, const std::string& name,
                        v1::KubernetesCluster::Choice choice, const RunOptions& options,
                        const Environment& environment, Access& access,
                        v1::StartRunRequest& request) {
  ASSIGN_OR_RETURN(const KubeContext context, LoadKubeContext(environment, name));
  ASSIGN_OR_RETURN(v1::KubernetesCluster cluster, DescribeCluster(context));
  CredentialSource source = ContextSource(context, environment, options.cache);
  const bool is_named = choice == v1::KubernetesCluster::NAMED;
  const bool can_wait = source.on_demand && !is_named;
  if (!source.first.has_kubernetes() && !can_wait) {
    if (is_named) RETURN_IF_ERROR(CheckListed(daemon, context));
    ASSIGN_OR_RETURN(source.first, source.read(options.cancel));
  }
  if (source.first.has_kubernetes()) *cluster.mutable_credentials() = source.first.kubernetes();
  cluster.set_on_demand(source.on_demand);
  cluster.set_choice(choice);
  *request.add_kubernetes() = std::move(cluster);
  access.sources.push_back(std::move(source));
  return absl::OkStatus();
}

void OfferMentionedContexts(const Daemon& daemon, const RunOptions& options,
                            const Environment& environment, Access& access,
                            v1::StartRunRequest& request) {
  const Mentions mentions(request);
  if (!mentions.Concern("context")) return;
  std::vector<std::string> names =
      KubeContextNames(environment).value_or(std::vector<std::string>());
  for (const v1::KubernetesCluster& current : request.kubernetes())
    std::erase(names, current.context());
  for (const std::string& name : mentions.Among(names, kMaxContexts - request.kubernetes_size())) {
    constexpr auto kMentioned = v1::KubernetesCluster::MENTIONED;
    const absl::Status added =
        AddContext(daemon, name, kMentioned, options, environment, access, request);
    if (added.ok()) continue;
    v1::KubernetesCluster& unusable = *request.add_kubernetes();
    unusable.set_context(ToValidUtf8(name));
    unusable.set_choice(kMentioned);
    unusable.set_problem(ToValidUtf8(added.message()));
  }
}

}  // namespace

absl::Status AddClusters(const Daemon& daemon, const RunOptions& options,
                         const Environment& environment, Access& access,
                         v1::StartRunRequest& request) {
  if (options.kube_contexts.empty()) {
    const absl::Status added = AddContext(daemon, "", v1::KubernetesCluster::CURRENT, options,
                                          environment, access, request);
    request.set_kubernetes_absence(ToValidUtf8(added.message()));
    OfferMentionedContexts(daemon, options, environment, access, request);
    return absl::OkStatus();
  }
  std::set<std::string> names(options.kube_contexts.begin(), options.kube_contexts.end());
  if (names.contains("")) return absl::InvalidArgumentError("a context's name is empty");
  if (names.size() > kMaxContexts) {
    return absl::OutOfRangeError(
        absl::StrCat("a run takes at most ", kMaxContexts, " contexts; use several runs"));
  }
  for (const std::string& name : options.kube_contexts) {
    if (names.erase(name) == 0) continue;
    RETURN_IF_ERROR(AddContext(daemon, name, v1::KubernetesCluster::NAMED, options, environment,
                               access, request));
  }
  return absl::OkStatus();
}

bool ListsCluster(const v1::GrantedAccess& granted, const std::string& server) {
  v1::Grant grant;
  for (const v1::GrantedAccess::Cluster& cluster : granted.clusters()) {
    grant.add_kubernetes()->set_server(cluster.server());
  }
  return policy::FindCluster(grant, server).ok();
}

CredentialSource ClusterSource(const v1::KubernetesCluster& cluster,
                               const Environment& environment) {
  const absl::StatusOr<KubeContext> context = LoadKubeContext(environment, cluster.context());
  // Credentials for another server must not be sent to this one.
  CredentialSource source =
      context.ok() && context->cluster.server == cluster.server()
          ? ContextSource(*context, environment, nullptr)
          : FailingSource(KubernetesSource(cluster.context()),
                          absl::AbortedError("the context " + Quote(cluster.context()) +
                                             " has changed, or could not be read again"));
  source.on_demand = cluster.on_demand();
  if (cluster.has_credentials()) *source.first.mutable_kubernetes() = cluster.credentials();
  return source;
}

}  // namespace sandy::client
