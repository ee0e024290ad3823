#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/names.h"
#include "sandy/internal/gateway.pb.h"
#include "sandy/v1/policy.pb.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy {

// The accounts and the cluster that a run may use: the real credentials, for its gateway, and the
// placeholders that stand for them in its sandbox.
struct RunAccess {
  static absl::StatusOr<RunAccess> Parse(const v1::StartRunRequest& request,
                                         const v1::Grant& grant);

  struct Account {
    gateway::AwsIdentity identity;  // Without credentials, if the operator holds them.
    Region region;
    std::optional<v1::OperatorCredentials> held_by_operator;
  };

  // The first serves SDK clients that name no profile.
  std::vector<Account> accounts;
  Region region;

  gateway::Kubernetes kubernetes;
  std::optional<v1::KubernetesGrant> kubernetes_rule;
  std::string kubernetes_context;
  std::string kubernetes_server;
  std::string kubernetes_namespace;
};

// Checks a client's new credentials. A client can replace only those that it brought.
absl::StatusOr<gateway::Renew> ParseRenewal(const v1::RenewCredentialsRequest& request,
                                            const std::vector<std::string>& renewable_profiles);

}  // namespace sandy
