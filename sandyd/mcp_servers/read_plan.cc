#include "sandyd/mcp_servers/read_plan.h"

#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "sandyd/runs/credentials.h"

namespace sandy {
namespace {

absl::Status AddGrantedBlocks(const v1::McpServer& server, const v1::Grant& grant,
                              ServerPlan& plan) {
  const auto require = [&grant](const policy::Decision& decision, bool has_block,
                                absl::string_view block, absl::string_view fields) {
    if (!decision.allowed) return absl::PermissionDeniedError(decision.reason);
    if (has_block) return absl::OkStatus();
    return absl::PermissionDeniedError(absl::StrCat(
        "its config asks for \"", block, "\", and grant \"", grant.name(), "\" has no ", block,
        " block; an operator can add: ", block, " { ", fields, " }"));
  };
  if (server.has_aws()) {
    RETURN_IF_ERROR(require(policy::DecideAwsReader(grant, plan.origin), grant.has_aws(), "aws",
                            "access: READ_ONLY"));
    *plan.grant.mutable_aws() = grant.aws();
  }
  if (server.has_kubernetes()) {
    RETURN_IF_ERROR(require(policy::DecideKubernetesReader(grant, plan.origin),
                            !grant.kubernetes().empty(), "kubernetes",
                            R"(server: "THE SERVER IN YOUR KUBECONFIG" access: READ_ONLY)"));
    *plan.grant.mutable_kubernetes() = grant.kubernetes();
  }
  return absl::OkStatus();
}

// A server gets its accounts and clusters by the same rules as a run. But no client waits to be
// asked for credentials, so none are on demand.
v1::StartRunRequest AsRunRequest(const v1::McpServer& server) {
  v1::StartRunRequest request;
  request.set_region(server.aws().region());
  *request.mutable_aws_environment() = server.aws().environment();
  *request.mutable_profiles() = server.aws().profiles();
  *request.mutable_kubernetes() = server.kubernetes().clusters();
  if (request.aws_environment().has_profile()) {
    request.mutable_aws_environment()->mutable_profile()->clear_on_demand();
  }
  for (v1::AwsProfile& profile : *request.mutable_profiles()) profile.clear_on_demand();
  for (v1::KubernetesCluster& cluster : *request.mutable_kubernetes()) {
    cluster.clear_on_demand();
    cluster.set_choice(v1::KubernetesCluster::NAMED);
  }
  if (!server.has_kubernetes()) {
    request.set_kubernetes_absence("this server's config does not have \"kubernetes\"");
  }
  return request;
}

absl::Status RequireAccount(const RunAccess::Account& account) {
  if (account.held_by_operator || account.identity.has_credentials()) return absl::OkStatus();
  const std::string& absence = account.identity.absence();
  return absl::FailedPreconditionError(
      absence.empty() ? "it has no AWS credentials; name a profile in its entry, with "
                        R"("aws": {"profile": "NAME"}, or set AWS_PROFILE)"
                      : absence);
}

}  // namespace

absl::Status PlanReads(const v1::McpServer& server, const v1::Grant& grant, ServerPlan& plan) {
  if (!server.has_aws() && !server.has_kubernetes()) return absl::OkStatus();
  if (plan.offline) {
    plan.withheld.emplace_back("AWS and Kubernetes: the network is off");
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(AddGrantedBlocks(server, grant, plan));
  for (const std::string& absence : {server.aws().absence(), server.kubernetes().absence()}) {
    if (!absence.empty()) plan.missing.Update(absl::FailedPreconditionError(ClientReason(absence)));
  }
  if (!plan.missing.ok()) return absl::OkStatus();
  ASSIGN_OR_RETURN(plan.access, RunAccess::Parse(AsRunRequest(server), plan.grant));
  // A token for EKS is signed with AWS credentials, even for a server that may not read AWS.
  plan.access->granted_aws = grant.aws();
  if (server.has_aws()) plan.missing = RequireAccount(plan.access->accounts.front());
  return absl::OkStatus();
}

std::string WhatIsRead(const RunAccess& access) {
  Sha256 hash;
  for (const RunAccess::Account& account : access.accounts) {
    const gateway::AwsIdentity& identity = account.identity;
    hash.UpdateField(identity.profile());
    hash.UpdateField(identity.account_id());
    // With no name, only the key says whose these credentials are.
    hash.UpdateField(identity.profile().empty() ? identity.credentials().access_key_id() : "");
    hash.UpdateField(account.source);
    hash.UpdateField(account.region.name.str());
    hash.UpdateField(account.variant.SerializeAsString());
  }
  for (const ClusterAccess::Context& context : access.clusters.contexts) {
    gateway::Kubernetes target = context.target;
    target.clear_credentials();
    target.clear_placeholder_token();
    hash.UpdateField(target.SerializeAsString());
    hash.UpdateField(context.default_namespace);
  }
  return hash.FinishHex();
}

std::vector<std::string> DescribeReads(const ServerPlan& plan) {
  std::vector<std::string> reads;
  if (!plan.access || !plan.missing.ok()) return reads;
  if (plan.grant.has_aws()) {
    for (const RunAccess::Account& account : plan.access->accounts) {
      const std::string& profile = account.identity.profile();
      reads.push_back(absl::StrCat(profile.empty() ? "AWS" : "AWS profile ", profile, " in ",
                                   account.region.name.str()));
    }
  }
  for (const ClusterAccess::Context& context : plan.access->clusters.contexts) {
    reads.push_back("Kubernetes context " + context.target.context());
  }
  return reads;
}

}  // namespace sandy
