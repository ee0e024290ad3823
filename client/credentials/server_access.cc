#include "client/credentials/server_access.h"

#include <thread>
#include <vector>

#include "client/credentials/aws_access.h"
#include "client/credentials/cluster_access.h"
#include "client/oauth/access.h"
#include "lib/base/text.h"

namespace sandy::client {
namespace {

absl::Status ReadServerAws(const Daemon& daemon, RunOptions options, v1::McpAws& aws) {
  for (const v1::AwsProfile& profile : aws.profiles()) options.profiles.push_back(profile.name());
  Access access;
  v1::StartRunRequest request;
  RETURN_IF_ERROR(AddAws(daemon, options, CurrentEnvironment(), access, request));
  v1::AwsEnvironment& offered = *request.mutable_aws_environment();
  // A run would ask for these when it first needed them, but a server has nobody to ask.
  if (offered.profile().on_demand() && !offered.profile().has_credentials()) {
    ASSIGN_OR_RETURN(const v1::GrantedAccess granted, daemon.GetAccess());
    // The grant's own credentials would be used in their place.
    if (granted.profiles().empty()) {
      ASSIGN_OR_RETURN(const Renewal first, access.sources.front().read(options.cancel));
      *offered.mutable_profile()->mutable_credentials() = first.aws();
    }
  }
  *aws.mutable_profiles() = request.profiles();
  *aws.mutable_environment() = offered;
  return absl::OkStatus();
}

absl::Status ReadServerClusters(const Daemon& daemon, RunOptions options,
                                v1::McpKubernetes& kubernetes) {
  const Environment environment = CurrentEnvironment();
  for (const v1::KubernetesCluster& cluster : kubernetes.clusters()) {
    options.kube_contexts.push_back(cluster.context());
  }
  if (options.kube_contexts.empty()) {
    ASSIGN_OR_RETURN(const v1::GrantedAccess granted, daemon.GetAccess());
    ASSIGN_OR_RETURN(options.kube_contexts.emplace_back(), DefaultContext(granted, environment));
  }
  Access access;
  v1::StartRunRequest request;
  RETURN_IF_ERROR(AddClusters(daemon, options, environment, access, request));
  *kubernetes.mutable_clusters() = request.kubernetes();
  return absl::OkStatus();
}

// A login's token is checked with a request from this process, so the grant is asked first.
bool GrantAllows(const Daemon& daemon, v1::McpConfig config, const v1::McpServer& server) {
  config.clear_servers();
  *config.add_servers() = server;
  bool is_allowed = false;
  const absl::Status asked =
      daemon.PlanServers(config, [&is_allowed](const v1::InspectEvent& event) {
        if (event.has_server()) is_allowed = event.server().error().empty();
      });
  return asked.ok() && is_allowed;
}

}  // namespace

void AddServerCredentials(const Daemon& daemon, const ServerAccessOptions& options,
                          v1::McpConfig& config) {
  const RunOptions shared = {.cache = options.cache, .cancel = options.cancel};
  const v1::McpConfig without_credentials = config;
  // Each login has a thread, so that one provider's delay does not add to another's.
  std::vector<std::jthread> logins;
  for (v1::McpServer& server : *config.mutable_servers()) {
    if (!server.has_aws() && !server.has_kubernetes() && !oauth::UsesLogin(server)) continue;
    if (config.offline() || (options.is_wanted && !options.is_wanted(server.name()))) continue;
    if (oauth::UsesLogin(server)) {
      if (!GrantAllows(daemon, without_credentials, server)) continue;
      logins.emplace_back([&options, path = config.path(), &server] {
        oauth::AddToken(path, CurrentEnvironment(), options.cancel, server);
      });
      continue;
    }
    if (server.has_aws()) {
      const absl::Status read = ReadServerAws(daemon, shared, *server.mutable_aws());
      server.mutable_aws()->set_absence(ToValidUtf8(read.message()));
    }
    if (server.has_kubernetes()) {
      const absl::Status read = ReadServerClusters(daemon, shared, *server.mutable_kubernetes());
      server.mutable_kubernetes()->set_absence(ToValidUtf8(read.message()));
    }
  }
}

}  // namespace sandy::client
