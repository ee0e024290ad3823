#include "sandyd/rpc/explain.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "lib/base/text.h"
#include "policy/aws.h"
#include "policy/aws_caps.h"
#include "policy/aws_ownership.h"
#include "policy/egress.h"
#include "policy/endpoint.h"
#include "policy/kubernetes.h"
#include "policy/unknown_actions.h"
#include "sandyd/rpc/accounts.h"

namespace sandy::handlers {
namespace {

using Pair = std::pair<std::string, std::string>;

constexpr size_t kMaxRequestBytes = 8192;

struct ExplainedDecision {
  std::string action;
  policy::Decision decision;
};

absl::StatusOr<ExplainedDecision> ExplainUrl(const v1::Grant& grant, const std::string& text) {
  auto [method, url] = Pair(absl::StrSplit(text, absl::MaxSplits(' ', 1)));
  if (url.empty()) url = std::exchange(method, "GET");
  url = url.substr(0, url.find_first_of("?#"));
  const bool raw_tcp = absl::StartsWith(url, "tcp://");
  if (raw_tcp) url.replace(0, 3, "http");
  const absl::StatusOr<policy::Endpoint> to = policy::Endpoint::ParseWithPath(url);
  RETURN_IF_ERROR(Annotate(to.status(), Quote(url)));

  policy::EgressRequest request = {to->host, to->port, to->tls,
                                   raw_tcp || policy::IsOpaque(grant, to->host, to->port)};
  if (!request.opaque) {
    request.method = absl::AsciiStrToUpper(method);
    request.path = to->path.empty() ? "/" : to->path;
  }
  ExplainedDecision answer = {request.Name(), policy::DecideEgress(grant, request).decision};
  if ((absl::EndsWith(to->host, ".amazonaws.com") || absl::EndsWith(to->host, ".api.aws")) &&
      !absl::StrContains(to->host, "aps-workspaces")) {
    answer.decision.reason +=
        ". If this host is an AWS API endpoint, egress rules do not apply: ask "
        "about the operation, such as ec2:DescribeInstances";
  }
  return answer;
}

absl::StatusOr<ExplainedDecision> ExplainAws(const Daemon& daemon, const v1::Grant& grant,
                                             const v1::ExplainRequest& request) {
  if (!policy::IsActionPattern(request.action()) || absl::StrContains(request.action(), '*')) {
    return absl::InvalidArgumentError(Quote(request.action()) +
                                      " is not one AWS operation, such as ec2:DescribeInstances");
  }
  if (request.bucket().find_first_of("*: ") != std::string::npos) {
    return absl::InvalidArgumentError(
        Quote(request.bucket()) + R"( is not one bucket's name; give no ARN, "s3://" or wildcard)");
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<const Image> image, daemon.images->Acquire());
  ASSIGN_OR_RETURN(const auto table, daemon.images->AwsTable(*image));
  const auto [service, operation] = Pair(absl::StrSplit(request.action(), ':'));
  policy::AwsRequest asked = {.service = service,
                              .operation = operation,
                              .requested_role = request.role_arn(),
                              .stops_own_query = true};
  if (!request.bucket().empty()) asked.buckets.push_back({.name = request.bucket()});
  const policy::AwsOutlook outlook = policy::DecideInEachAccount(grant, *table, asked);
  ExplainedDecision answer = {request.action(), outlook.best};
  if (answer.decision.IsPossible()) {
    answer.decision = policy::ExplainOwnership(grant, asked, std::move(answer.decision));
  }
  if (answer.decision.IsPossible() && !outlook.details.empty()) {
    absl::StrAppend(&answer.decision.reason, ". It differs by account: ", outlook.details,
                    ". A request that involves several accounts must pass the rules of each");
  }
  if (!policy::MatchesSomeAction(*table, request.action())) {
    absl::StrAppend(&answer.decision.reason, ". But this name ", policy::kNoSuchAction);
  }
  if (!answer.decision.allowed) return answer;
  for (const policy::AwsCap& cap : policy::CapsFor(grant, asked)) {
    absl::StrAppend(&answer.decision.reason, ". Each user may make ", cap.calls, " calls of ",
                    cap.Name(), " in an hour");
  }
  return answer;
}

absl::StatusOr<ExplainedDecision> ExplainKubernetes(const v1::Grant& grant,
                                                    const v1::ExplainRequest& request) {
  policy::KubernetesAction action;
  if (!request.action().empty()) {
    if (absl::StrContains(request.action(), '*')) {
      return absl::InvalidArgumentError("name one action, with no wildcard");
    }
    ASSIGN_OR_RETURN(action, policy::KubernetesAction::Parse(request.action()));
    action.in_namespace = request.namespace_();
    action.object = request.name();
  }
  const std::string& server = request.kubernetes_server();
  if (server.empty() && grant.kubernetes().empty()) {
    return ExplainedDecision{request.action(),
                             {false,
                              "the grant lists no cluster; an operator can add one with: "
                              "kubernetes { server: \"https://HOST:6443\" access: READ_ONLY }"}};
  }
  const auto rule = server.empty() ? &grant.kubernetes(0) : policy::FindCluster(grant, server);
  if (absl::IsPermissionDenied(rule.status())) {
    return ExplainedDecision{request.action(), {false, Message(rule.status())}};
  }
  RETURN_IF_ERROR(rule.status());
  if (request.action().empty())
    return ExplainedDecision{"", {true, "server: \"" + (*rule)->server() + "\""}};
  return ExplainedDecision{action.Name(), policy::DecideKubernetes(**rule, action)};
}

absl::StatusOr<ExplainedDecision> Dispatch(const Daemon& daemon, const v1::Grant& grant,
                                           const v1::ExplainRequest& request) {
  const std::string& action = request.action();
  if (absl::StrContains(action, "://")) return ExplainUrl(grant, action);
  if (action.empty() || absl::StrContains(action, ' ')) return ExplainKubernetes(grant, request);
  if (absl::StrContains(action, ':')) return ExplainAws(daemon, grant, request);
  return absl::InvalidArgumentError(
      Quote(action) + R"( is no action; try "ec2:TerminateInstances", "list pods" or a URL)");
}

}  // namespace

absl::StatusOr<v1::Explanation> Explain(const Daemon& daemon, const AdmittedCall& call,
                                        const v1::ExplainRequest& request) {
  if (request.ByteSizeLong() > kMaxRequestBytes)
    return absl::OutOfRangeError(absl::StrCat("the request is over ", kMaxRequestBytes,
                                              " bytes; shorten its action or names"));
  const v1::Grant* grant = call.grant;
  ASSIGN_OR_RETURN(const std::optional<uid_t> uid, call.Scope(request.user(), /*all=*/false));
  std::optional<std::string> withheld = call.policy->WhyWithheld(call.caller);
  if (uid != call.caller.uid()) {
    if (policy::IsRemoteUid(*uid)) {
      return absl::InvalidArgumentError(
          "a remote user's grant depends on the groups in their token; their latest remote_sign_in "
          "record in `sandyctl audit list --user` names it");
    }
    ASSIGN_OR_RETURN(const policy::Caller other, CallerAtLogin(*uid));
    grant = call.policy->GrantFor(other);
    withheld = call.policy->WhyWithheld(other);
  }
  ExplainedDecision answer = {
      request.action(),
      {false, withheld ? "this user is told: " + *withheld
                       : "no grant names this user or any of their groups"}};
  if (grant != nullptr) {
    ASSIGN_OR_RETURN(answer, Dispatch(daemon, *grant, request));
  }
  v1::Explanation explanation;
  explanation.set_allowed(answer.decision.allowed);
  explanation.set_needs_approval(answer.decision.needs_approval);
  explanation.set_action(Printable(answer.action));
  if (grant != nullptr) explanation.set_grant(grant->name());
  explanation.set_reason(Printable(answer.decision.reason));
  return explanation;
}

}  // namespace sandy::handlers
