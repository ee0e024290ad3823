#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/base/names.h"
#include "sandy/internal/gateway.pb.h"
#include "sandy/v1/policy.pb.h"
#include "sandy/v1/sandy.pb.h"
#include "sandyd/runs/cluster_access.h"

namespace sandy {

// The accounts and clusters that a run may use: the real credentials, for its gateway, and the
// placeholders that stand for them in its sandbox.
struct RunAccess {
  static absl::StatusOr<RunAccess> Parse(const v1::StartRunRequest& request,
                                         const v1::Grant& grant);

  struct ChosenRegion {
    Region name;
    std::string source;  // As in RunResult.region_source.
  };

  struct Account {
    // The identity with no credentials, whose requests the gateway refuses for this reason.
    gateway::AwsIdentity Unusable(const absl::Status& why) const;

    gateway::AwsIdentity identity;  // Without credentials, if the operator holds them.
    std::string source;             // As in RunResult.credentials_source.
    ChosenRegion region;
    v1::AwsEndpointVariant variant;
    std::optional<v1::OperatorCredentials> held_by_operator;
    bool is_mentioned = false;  // Only the code names it, so the run can start without it.
  };

  // The sources whose credentials the client supplies, and so may replace.
  std::set<std::string> ClientSources() const;

  // Never empty. The first serves SDK clients that name no profile, and has no credentials if the
  // run has none for them.
  std::vector<Account> accounts;
  Region region;
  ClusterAccess clusters;
  v1::AwsGrant granted_aws;  // For fetching the credentials that the operator holds.
};

// Validates the credentials, or the failure, that a client sent for one of `sources`.
absl::StatusOr<gateway::Renew> ParseRenewal(const v1::RenewCredentialsRequest& request,
                                            const std::set<std::string>& sources);

}  // namespace sandy
