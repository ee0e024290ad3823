// What the caller can use, from their grant and their own files. Collecting it runs no credential
// helper and starts nothing, and it holds no secret.
#pragma once

#include <string>
#include <vector>

#include "client/rpc/daemon.h"

namespace sandy::client {

struct ProfileSummary {
  std::string name;
  std::string region;  // What a run would use. Empty if Sandy would have to assume one.
  std::string source;  // "grant", or the variable that chose it. Empty for one of the user's files.
  std::string problem;
};

struct ContextSummary {
  std::string name;
  std::string server;
  std::string default_namespace;
  bool granted = false;  // The grant lists its server.
  std::string problem;
  std::string source;  // "grant", or empty for one of the user's kubeconfig.
};

struct AccessOverview {
  v1::GrantedAccess granted;
  // For a run that names none. Its `source` is empty if such a run has no credentials.
  ProfileSummary default_profile;
  std::vector<ProfileSummary> profiles;  // The grant's come first.
  std::string current_context;
  std::vector<ContextSummary>
      contexts;  // The current one comes first, and then those that are granted.
  std::vector<std::string> mcp_servers;
  std::vector<std::string> problems;  // One for each of the user's files that cannot be used.
};

// `config` is the value of -c. Fails only if sandyd gives no grant.
absl::StatusOr<AccessOverview> CollectAccess(const Daemon& daemon, const std::string& config);

}  // namespace sandy::client
