#include "sandyd/mcp_servers/read_authorizer.h"

#include <absl/strings/str_cat.h>

#include "sandyd/runs/request_decision.h"

namespace sandy {

ReadAuthorizer::ReadAuthorizer(uid_t user, const ServerPlan& plan,
                               std::shared_ptr<const policy::AwsAccessTable> aws_table,
                               AwsUsage& usage)
    : grant_(plan.grant),
      clusters_(plan.access->clusters),
      aws_table_(std::move(aws_table)),
      read_only_clusters_(clusters_),
      aws_(user, grant_, *aws_table_, usage),
      read_only_aws_(user, read_only_grant_, *aws_table_, usage) {
  if (grant_.has_aws()) *read_only_grant_.mutable_aws() = policy::ReadOnlyForm(grant_.aws());
  for (ClusterAccess::Context& context : read_only_clusters_.contexts) {
    context.rule = policy::ReadOnlyForm(context.rule);
  }
}

RequestDecision ReadAuthorizer::Decide(const gateway::Intent& intent) {
  RequestDecision decided = DecideRequest(intent, grant_, clusters_, aws_);
  const bool is_read =
      DecideRequest(intent, read_only_grant_, read_only_clusters_, read_only_aws_).decision.allowed;
  // The grant's reason for refusing a write would name a line that does not help a server.
  const bool is_beyond = !is_read && (decided.decision.IsPossible() || decided.is_write);
  if ((is_beyond && intent.refusal().empty()) || decided.decision.needs_approval) {
    decided.decision = {false, absl::StrCat("Sandy refused ", decided.action,
                                            ": an MCP server can make only the reads that "
                                            "READ_ONLY allows, and none that need approval")};
  }
  if (decided.decision.allowed && intent.has_aws()) {
    decided.decision = aws_.Admit(intent).value_or(decided.decision);
  }
  return decided;
}

}  // namespace sandy
