// Signs in to an EKS cluster as `aws eks get-token` does, without running it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "lib/base/status.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

// A kubeconfig's `exec`.
struct ExecPlugin {
  std::string command;
  std::vector<std::string> args;
  std::map<std::string, std::string> env;
};

// Refuses any other command, and any option or variable that would change whose token it is.
absl::StatusOr<CredentialsFetched::EksLogin> EksLoginOf(const ExecPlugin& plugin);

KubernetesCredentials MakeEksToken(const FetchCredentials::EksToken& wanted, absl::Time now);

}  // namespace sandy::gateway
