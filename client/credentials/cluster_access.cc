#include "client/credentials/cluster_access.h"

#include <algorithm>
#include <set>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "client/common/remote_user.h"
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

// If sandyd does not answer, starting the run will say why.
std::vector<std::string> AskContextsOfGrant(const Daemon& daemon) {
  return ContextsOfGrant(daemon.GetAccess().value_or(v1::GrantedAccess()));
}

// As with profiles, a name that both the user and the grant have means the user's own.
bool IsOwnContext(const Environment& environment, const std::string& name) {
  const absl::StatusOr<std::vector<std::string>> own = KubeContextNames(environment);
  return own.ok() ? std::ranges::count(*own, name) > 0 : !absl::IsNotFound(own.status());
}

// `why` says that the user has no such context of their own.
absl::Status NoSuchContext(const absl::Status& why, const std::string& name,
                           const std::vector<std::string>& of_grant) {
  const std::string offered =
      of_grant.empty() ? "" : "; your grant offers " + absl::StrJoin(of_grant, ", ");
  if (!IsRemoteUser()) return absl::NotFoundError(absl::StrCat(why.message(), offered));
  if (name.empty()) {
    return absl::NotFoundError(
        "your grant holds no Kubernetes credentials, and a remote user has no others; ask an "
        "operator to add some. sandy_access lists what you can use");
  }
  return absl::NotFoundError(
      absl::StrCat("unknown Kubernetes context ", Quote(name), offered,
                   ". Use a context that sandy_access lists, or ask an operator to add one"));
}

// Adds a context that is not in the user's kubeconfig, for the reason `why`.
absl::Status AddContextOfGrant(const Daemon& daemon, const std::string& name,
                               v1::KubernetesCluster::Choice choice, const absl::Status& why,
                               v1::StartRunRequest& request) {
  const std::vector<std::string> of_grant = AskContextsOfGrant(daemon);
  if (std::ranges::count(of_grant, name) == 0) return NoSuchContext(why, name, of_grant);
  v1::KubernetesCluster& cluster = *request.add_kubernetes();
  cluster.set_context(name);
  cluster.set_choice(choice);
  cluster.set_from_grant(true);
  return absl::OkStatus();
}

// An empty `name` is the current context. Unless the context is NAMED, its helper does not run
// until a request needs it.
absl::Status AddContext(const Daemon& daemon, const std::string& name,
                        v1::KubernetesCluster::Choice choice, const RunOptions& options,
                        const Environment& environment, Access& access,
                        v1::StartRunRequest& request) {
  const absl::StatusOr<KubeContext> loaded = LoadKubeContext(environment, name);
  if (!loaded.ok() && !name.empty() && !IsOwnContext(environment, name)) {
    return AddContextOfGrant(daemon, name, choice, loaded.status(), request);
  }
  RETURN_IF_ERROR(loaded.status());
  const KubeContext& context = *loaded;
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

// Whether the user's kubeconfig has chosen a current context, or may have but cannot be read.
bool HasCurrentContext(const Environment& environment) {
  const absl::StatusOr<KubeContexts> all = LoadKubeContexts(environment);
  return all.ok() ? !all->current.empty() : !absl::IsNotFound(all.status());
}

void OfferCurrentContext(const Daemon& daemon, const RunOptions& options,
                         const Environment& environment, Access& access,
                         v1::StartRunRequest& request) {
  const absl::Status added =
      AddContext(daemon, "", v1::KubernetesCluster::CURRENT, options, environment, access, request);
  if (added.ok()) return;
  request.set_kubernetes_absence(
      ToValidUtf8(Message(IsRemoteUser() ? NoSuchContext(added, "", {}) : added)));
  // A run that brings no cluster gets the grant's first. This user meant another, so bring that.
  if (HasCurrentContext(environment) && !AskContextsOfGrant(daemon).empty()) {
    v1::KubernetesCluster& unusable = *request.add_kubernetes();
    unusable.set_context("current");
    unusable.set_choice(v1::KubernetesCluster::CURRENT);
    unusable.set_problem(request.kubernetes_absence());
  }
}

void OfferMentionedContexts(const Daemon& daemon, const RunOptions& options,
                            const Environment& environment, Access& access,
                            v1::StartRunRequest& request) {
  const Mentions mentions(request);
  if (!mentions.Concern("context")) return;
  std::vector<std::string> names =
      KubeContextNames(environment).value_or(std::vector<std::string>());
  for (std::string& name : AskContextsOfGrant(daemon)) {
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  for (const v1::KubernetesCluster& current : request.kubernetes())
    std::erase(names, current.context());
  // One place is for the current context.
  for (const std::string& name : mentions.Among(names, kMaxContexts - 1)) {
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
    OfferCurrentContext(daemon, options, environment, access, request);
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

std::vector<std::string> ContextsOfGrant(const v1::GrantedAccess& granted) {
  std::vector<std::string> names;
  for (const v1::GrantedAccess::Cluster& cluster : granted.clusters()) {
    if (!cluster.context().empty()) names.push_back(cluster.context());
  }
  return names;
}

absl::StatusOr<std::string> DefaultContext(const v1::GrantedAccess& granted,
                                           const Environment& environment) {
  const absl::StatusOr<KubeContext> own = LoadKubeContext(environment, "");
  if (own.ok()) return own->name;
  if (HasCurrentContext(environment)) return own.status();
  const std::vector<std::string> of_grant = ContextsOfGrant(granted);
  if (of_grant.empty()) return NoSuchContext(own.status(), "", of_grant);
  return of_grant.front();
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
