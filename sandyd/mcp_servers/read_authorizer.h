#pragma once

#include <memory>

#include "sandyd/mcp_servers/plan.h"
#include "sandyd/runs/aws_authorizer.h"

namespace sandy {

// Decides a server's requests to AWS and Kubernetes. Each must be allowed twice: by the grant, and
// by the grant's READ_ONLY form. So a server never writes, whatever its user's scripts may do. Not
// thread-safe.
class ReadAuthorizer {
 public:
  // `plan` must have `access`, and outlive this.
  ReadAuthorizer(uid_t user, const ServerPlan& plan,
                 std::shared_ptr<const policy::AwsAccessTable> aws_table, AwsUsage& usage);
  ReadAuthorizer(const ReadAuthorizer&) = delete;
  ReadAuthorizer& operator=(const ReadAuthorizer&) = delete;

  gateway::Verdict NeededChecks(const gateway::AwsCall& call) const {
    return aws_.NeededChecks(call);
  }
  // An allowed call counts against the user's hourly caps.
  RequestDecision Decide(const gateway::Intent& intent);
  void Completed(const gateway::Completion& completion) { aws_.Completed(completion); }

 private:
  const v1::Grant& grant_;
  const ClusterAccess& clusters_;
  const std::shared_ptr<const policy::AwsAccessTable> aws_table_;
  v1::Grant read_only_grant_;
  ClusterAccess read_only_clusters_;
  AwsAuthorizer aws_;
  AwsAuthorizer read_only_aws_;
};

}  // namespace sandy
