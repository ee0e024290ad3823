#include "sandyd/search/verdict.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "policy/aws_caps.h"
#include "policy/kubernetes.h"
#include "policy/mcp.h"
#include "policy/packages.h"

namespace sandy {
namespace {

using policy::Decision;

// Describes any extra condition on an operation that some account allows, or returns an empty
// string.
std::string ConditionOf(policy::AwsRequest request, const policy::AwsOutlook& outlook,
                        const v1::Grant& grant, const policy::AwsAccessTable& table) {
  request.stops_own_query = false;
  request.decrypts = absl::StartsWith(request.Action(), "ssm:GetParameter");
  const policy::AwsOutlook at_worst = policy::DecideInEachAccount(grant, table, request);
  if (!at_worst.best.allowed || at_worst.summary != outlook.summary) {
    return absl::StrCat(
        request.decrypts ? "only without WithDecryption" : "only for a query that you started",
        at_worst.best.allowed ? ", in some accounts" : "");
  }
  const std::vector<policy::AwsCap> caps = policy::CapsFor(grant, request);
  if (caps.empty()) return "";
  return absl::StrCat("at most ", caps[0].calls, " calls of ", caps[0].Name(), " in an hour");
}

// A hit names no account, so it is allowed if any account's rules would allow it.
Decision DecideAwsHit(const std::string& action, const v1::Grant& grant,
                      const policy::AwsAccessTable& table) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(action, ':');
  const auto& roles = grant.aws().assume_roles();
  const bool assumes = action == "sts:AssumeRole" && !roles.empty();
  const policy::AwsRequest request = {.service = parts.first,
                                      .operation = parts.second,
                                      .requested_role = assumes ? roles[0] : "",
                                      .stops_own_query = true};
  const policy::AwsOutlook outlook = policy::DecideInEachAccount(grant, table, request);
  Decision decision = outlook.best;
  if (decision.allowed) {
    decision.reason = assumes ? "only for " + absl::StrJoin(roles, ", ")
                              : ConditionOf(request, outlook, grant, table);
  }
  const bool has_both = !decision.reason.empty() && !outlook.summary.empty();
  absl::StrAppend(&decision.reason, has_both ? "; " : "", outlook.summary);
  return decision;
}

// Whether the caller can keep the request within one namespace.
bool CanBeNamespaced(const v1::SearchHit& hit, const policy::KubernetesAction& action) {
  const auto takes = [&](const char* name) { return absl::StrContains(hit.signature(), name); };
  if (action.resource == "namespaces") return takes("name:");
  // The generic helpers take a path or a whole object, which may name a namespace.
  const bool generic = action.resource == "plural" && hit.class_name() != "CustomObjectsApi";
  return generic || takes("namespace:") || takes("namespace?:");
}

// A hit names no cluster or namespace, so it is allowed if any granted one would allow it.
Decision DecideKubernetesHit(const v1::SearchHit& hit, const v1::Grant& grant) {
  absl::StatusOr<policy::KubernetesAction> action = policy::KubernetesAction::Parse(hit.action());
  if (!action.ok()) return {false, "Sandy passes no request of this kind to Kubernetes"};
  const bool namespaced = CanBeNamespaced(hit, *action);
  Decision refusal = {false, "the grant lists no Kubernetes cluster"};
  for (const v1::KubernetesGrant& rule : grant.kubernetes()) {
    const bool confined = namespaced && !rule.namespaces().empty();
    action->in_namespace = confined ? rule.namespaces(0) : namespaced ? "default" : "";
    refusal = policy::DecideKubernetes(rule, *action);
    if (refusal.needs_approval) return refusal;
    if (!refusal.allowed) continue;
    std::string where;
    if (confined) where = "only in the namespaces " + absl::StrJoin(rule.namespaces(), ", ");
    if (grant.kubernetes_size() > 1) {
      absl::StrAppend(&where, confined ? " " : "", "on ", rule.server());
    }
    return {true, where};
  }
  return refusal;
}

}  // namespace

Decision DecideHit(const v1::SearchHit& hit, const v1::Grant& grant,
                   const policy::AwsAccessTable& aws_table) {
  if (hit.document_type() == "script") return {true, ""};
  if (hit.document_type() == "tool") return policy::DecideTool(grant, hit.name());
  if (Decision library = policy::DecideLibrary(grant, hit.library()); !library.allowed) {
    return library;
  }
  if (absl::StrContains(hit.action(), ' ')) return DecideKubernetesHit(hit, grant);
  if (!hit.action().empty()) return DecideAwsHit(hit.action(), grant, aws_table);
  if (absl::StartsWith(hit.library(), "@aws-sdk/client-") && hit.document_type() != "type") {
    return {false, "the gateway knows only the AWS clients that come with Sandy"};
  }
  if (absl::StartsWith(hit.library(), "@prodisco/") && hit.document_type() == "method" &&
      grant.egress().empty() && grant.kubernetes().empty() &&
      (hit.library() == "@prodisco/loki-client" ? grant.loki() : grant.prometheus()).empty()) {
    return {false,
            "the grant lists no host for it to reach; an operator can add a prometheus or loki "
            "block, or an egress rule"};
  }
  return {true, ""};
}

}  // namespace sandy
