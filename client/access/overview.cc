#include "client/access/overview.h"

#include <algorithm>

#include "client/config/config.h"
#include "client/credentials/aws_access.h"
#include "client/credentials/aws_settings.h"
#include "client/credentials/aws_variables.h"
#include "client/credentials/cluster_access.h"
#include "client/credentials/kubeconfig.h"

namespace sandy::client {
namespace {

std::string FirstNonEmpty(const std::string& first, const std::string& second) {
  return first.empty() ? second : first;
}

// Regions are chosen as sandyd chooses them: the grant's, the variable's, and then the profile's.
void AddProfiles(const Environment& environment, AccessOverview& overview) {
  const std::string variable = RegionVariable(environment).second;
  const absl::StatusOr<AwsConfig> loaded = LoadAwsConfig(environment);
  if (!loaded.ok()) overview.problems.push_back(Message(loaded.status()));
  const AwsConfig config = loaded.value_or(AwsConfig());

  for (const v1::GrantedAccess::Profile& held : overview.granted.profiles()) {
    const ProfileSummary profile = {held.name(), FirstNonEmpty(held.region(), variable), "grant"};
    if (overview.default_profile.source.empty()) overview.default_profile = profile;
    // A name that both have means the user's own.
    if (!config.profiles.contains(held.name())) overview.profiles.push_back(profile);
  }
  for (const auto& [name, settings] : config.profiles) {
    const absl::StatusOr<v1::AwsProfile> own = DescribeProfile(name, config, environment);
    overview.profiles.push_back({.name = name,
                                 .region = own.ok() ? FirstNonEmpty(variable, own->region()) : "",
                                 .problem = Message(own.status())});
  }
}

ProfileSummary ProfileOfVariables(const Daemon& daemon, const Environment& environment) {
  Access unused;
  v1::StartRunRequest request;
  const absl::Status added = AddAws(daemon, {}, environment, unused, request);
  const v1::AwsEnvironment& offered = request.aws_environment();
  if (!offered.has_profile()) return {.problem = added.ok() ? offered.absence() : Message(added)};
  return {offered.profile().name(), FirstNonEmpty(offered.region(), offered.profile().region()),
          offered.profile_variable()};
}

ContextSummary Describe(const std::string& name, const absl::StatusOr<KubeContext>& context,
                        const v1::GrantedAccess& granted) {
  if (!context.ok()) return {.name = name, .problem = Message(context.status())};
  const std::string& server = context->cluster.server;
  const std::string& unsupported =
      FirstNonEmpty(context->cluster.unsupported, context->user.unsupported);
  return {.name = name,
          .server = server.substr(0, server.find_first_of("?#")),  // A query could hold a token.
          .default_namespace = context->default_namespace,
          .granted = ListsCluster(granted, server),
          .problem = unsupported.empty() ? "" : "Sandy does not support " + unsupported};
}

void AddOwnContexts(const Environment& environment, AccessOverview& overview) {
  const absl::StatusOr<KubeContexts> all = LoadKubeContexts(environment);
  if (!all.ok()) {
    // Having no kubeconfig matters only to someone who is granted a cluster, but no credentials.
    const absl::Status lack = DefaultContext(overview.granted, environment).status();
    if (!lack.ok() && (!absl::IsNotFound(lack) || !overview.granted.clusters().empty())) {
      overview.problems.push_back(Message(lack));
    }
    return;
  }
  overview.current_context = all->current;
  for (const auto& [name, context] : all->by_name) {
    overview.contexts.push_back(Describe(name, context, overview.granted));
  }
  if (!all->current.empty() && !all->by_name.contains(all->current)) {
    overview.contexts.push_back(
        {.name = all->current, .problem = "it is the current context, but is not defined"});
  }
}

void AddContexts(const Environment& environment, AccessOverview& overview) {
  AddOwnContexts(environment, overview);
  for (const v1::GrantedAccess::Cluster& cluster : overview.granted.clusters()) {
    // A name that both have means the user's own.
    if (cluster.context().empty() ||
        std::ranges::count(overview.contexts, cluster.context(), &ContextSummary::name) > 0) {
      continue;
    }
    overview.contexts.push_back({.name = cluster.context(),
                                 .server = cluster.server(),
                                 .granted = true,
                                 .source = "grant"});
  }
  if (overview.current_context.empty()) {
    overview.current_context = DefaultContext(overview.granted, environment).value_or("");
  }
  std::ranges::stable_sort(overview.contexts, {}, [&overview](const ContextSummary& context) {
    return std::pair(context.name != overview.current_context, !context.granted);
  });
}

void AddServers(const std::string& flag, AccessOverview& overview) {
  const std::optional<std::string> path = config::Find(flag);
  if (!path) return;
  const absl::StatusOr<config::Config> config = config::Load(*path);
  if (!config.ok()) return overview.problems.push_back(Message(config.status()));
  for (const config::ServerConfig& server : config->servers) {
    overview.mcp_servers.push_back(server.name);
  }
}

}  // namespace

absl::StatusOr<AccessOverview> CollectAccess(const Daemon& daemon, const std::string& config) {
  AccessOverview overview;
  ASSIGN_OR_RETURN(overview.granted, daemon.GetAccess());
  const Environment environment = CurrentEnvironment();
  AddProfiles(environment, overview);
  if (overview.default_profile.source.empty()) {
    overview.default_profile = ProfileOfVariables(daemon, environment);
  }
  AddContexts(environment, overview);
  AddServers(config, overview);
  return overview;
}

}  // namespace sandy::client
