// What approve_actions, approve_methods and approve_tools decide.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/file.h"
#include "policy/approvers.h"
#include "policy/aws.h"
#include "policy/egress.h"
#include "policy/kubernetes.h"
#include "policy/mcp.h"
#include "policy/parse.h"

namespace sandy::policy::needs_approval_test {
namespace {

using testing::HasSubstr;

constexpr const char* kTable = R"(ecs:DescribeServices read
ecs:UpdateService write
logs:GetLogEvents read
s3:PutObject write
secretsmanager:GetSecretValue secret
sts:GetSessionToken credentials
cognito-idp:GetUser unsigned
)";

absl::StatusOr<v1::Grant> Load(const std::string& fields) {
  PolicyParser parser;
  RETURN_IF_ERROR(parser.Add("p", "grant { name: 'g' users: '1000' " + fields + " }"));
  return std::move(parser).Finish().proto().grant(0);
}

v1::Grant WithApprovers(const std::string& fields) {
  return Load(fields + " approvers { users: '1001' }").value();
}

std::string Verdict(const Decision& decision) {
  EXPECT_FALSE(decision.allowed && decision.needs_approval);
  return decision.allowed ? "allow" : decision.needs_approval ? "ask" : "refuse";
}

struct Case {
  std::string rules;
  std::string action;
  std::string verdict;
};

std::string Aws(const std::string& rules, const std::string& action, AwsRequest request = {}) {
  request.service = action.substr(0, action.find(':'));
  request.operation = action.substr(action.find(':') + 1);
  request.confirmed_accounts = {"111111111111"};
  return Verdict(DecideAws(WithApprovers("aws { " + rules + " }"),
                           AwsAccessTable::Parse(kTable).value(), request));
}

TEST(NeedsApproval, ForAws) {
  for (const auto& [rules, action, verdict] : std::vector<Case>{
           {"access: READ_ONLY", "ecs:UpdateService", "refuse"},
           {"access: READ_ONLY approve_actions: 'ECS:update*'", "ecs:UpdateService", "ask"},
           {"access: READ_ONLY approve_actions: 'ecs:*'", "s3:PutObject", "refuse"},
           {"access: FULL approve_actions: 'ecs:*'", "ecs:UpdateService", "ask"},
           {"access: FULL approve_actions: 'ecs:*'", "s3:PutObject", "allow"},
           {"allow_actions: 'ecs:UpdateService' approve_actions: '*'", "ecs:UpdateService", "ask"},
           {"access: READ_ONLY approve_actions: '*'", "ecs:DescribeServices", "allow"},
           {"allow_actions: 'ecs:*' approve_actions: '*'", "ecs:DescribeServices", "allow"},
           {"approve_actions: '*'", "ecs:DescribeServices", "ask"},
           {"access: READ_ONLY approve_actions: '*'", "secretsmanager:GetSecretValue", "ask"},
           {"approve_actions: '*' deny_actions: 'ecs:Update*'", "ecs:UpdateService", "refuse"},
           {"approve_actions: 'sts:GetSessionToken'", "sts:GetSessionToken", "refuse"},
           {"approve_actions: '*'", "cognito-idp:GetUser", "refuse"},
           {"approve_actions: '*'", "sts:AssumeRole", "refuse"}}) {
    EXPECT_EQ(Aws(rules, action), verdict) << rules << ": " << action;
  }
}

TEST(NeedsApproval, DoesNotReachAnotherAccountsResources) {
  const std::string rules = "access: READ_ONLY approve_actions: '*'";
  EXPECT_EQ(Aws(rules, "ecs:UpdateService", {.accounts = {"111111111111"}}), "ask");
  EXPECT_EQ(Aws(rules, "ecs:UpdateService", {.accounts = {"999999999999"}}), "refuse");
  EXPECT_EQ(Aws(rules, "s3:PutObject", {.buckets = {{"b", "111111111111"}}}), "ask");
  EXPECT_EQ(Aws(rules, "s3:PutObject", {.buckets = {{"b", ""}}}), "refuse");
}

TEST(NeedsApproval, CoversAParameterThatDoesAnotherActionsWork) {
  const std::string rules = "access: READ_ONLY approve_actions: 'logs:Unmask'";
  EXPECT_EQ(Aws(rules, "logs:GetLogEvents"), "allow");
  EXPECT_EQ(Aws(rules, "logs:GetLogEvents", {.unmasks = true}), "ask");
  EXPECT_EQ(Aws(rules + " deny_actions: 'logs:Get*'", "logs:GetLogEvents", {.unmasks = true}),
            "refuse");
}

TEST(NeedsApproval, ForKubernetes) {
  const std::string patch = "approve_actions: 'patch deployments' ";
  for (const auto& [rules, text, verdict] : std::vector<Case>{
           {patch, "patch deployments.apps", "ask"},
           {patch, "patch deployments.apps/scale", "ask"},
           {patch, "patch deployments.apps/status", "refuse"},
           {patch, "delete deployments.apps", "refuse"},
           {patch + "access: FULL", "patch deployments.apps", "ask"},
           {patch + "access: FULL", "patch deployments.apps/scale", "ask"},
           {patch + "access: FULL", "delete pods", "allow"},
           {"access: FULL approve_actions: 'delete pods'", "deletecollection pods", "ask"},
           {"access: FULL approve_actions: 'patch rollouts'", "patch rollouts.argoproj.io", "ask"},
           {"approve_actions: 'delete pods'", "deletecollection pods", "refuse"},
           {patch + "allow_actions: 'patch deployments'", "patch deployments.apps", "ask"},
           {patch + "deny_actions: '* deployments'", "patch deployments.apps", "refuse"},
           {patch + "namespaces: 'shop'", "patch deployments.apps", "ask"},
           {patch + "namespaces: 'other'", "patch deployments.apps", "refuse"},
           {"access: READ_ONLY approve_actions: '* *'", "list pods", "allow"},
           {"access: READ_ONLY approve_actions: '* *'", "get secrets", "ask"},
           {"approve_actions: '* */*'", "create pods/exec", "refuse"},
           {"approve_actions: '* */*'", "create serviceaccounts/token", "refuse"}}) {
    KubernetesAction action = KubernetesAction::Parse(text).value();
    action.in_namespace = "shop";
    const v1::Grant grant = WithApprovers("kubernetes { server: 'https://k.test' " + rules + " }");
    EXPECT_EQ(Verdict(DecideKubernetes(grant.kubernetes(0), action)), verdict)
        << rules << ": " << text;
  }
}

TEST(NeedsApproval, ForOtherHosts) {
  for (const auto& [rules, method, verdict] :
       std::vector<Case>{{"approve_methods: 'POST'", "POST", "ask"},
                         {"approve_methods: 'POST'", "GET", "allow"},
                         {"approve_methods: 'POST'", "DELETE", "refuse"},
                         {"approve_methods: 'POST' methods: '*'", "POST", "ask"},
                         {"approve_methods: 'POST' methods: '*'", "PUT", "allow"},
                         {"approve_methods: '*'", "DELETE", "ask"},
                         {"approve_methods: '*'", "HEAD", "allow"},
                         {"approve_methods: 'GET'", "GET", "ask"},
                         {"approve_methods: '*' path_prefixes: '/other'", "POST", "refuse"}}) {
    const v1::Grant grant = WithApprovers("egress { host: 'api.test' " + rules + " }");
    EXPECT_EQ(Verdict(DecideEgress(grant, {"api.test", 443, true, false, method, "/v1"}).decision),
              verdict)
        << rules << ": " << method;
  }
}

TEST(NeedsApproval, ForTools) {
  for (const auto& [rules, tool, verdict] :
       std::vector<Case>{{"tools: '*' approve_tools: 'set_*'", "set_flag", "ask"},
                         {"tools: '*' approve_tools: 'set_*'", "get_flag", "allow"},
                         {"approve_tools: 'set_*'", "set_flag", "ask"},
                         {"approve_tools: 'set_*'", "get_flag", "refuse"}}) {
    EXPECT_EQ(Verdict(DecideTool(WithApprovers("mcp { " + rules + " }"), tool)), verdict)
        << rules << ": " << tool;
  }
}

TEST(Approvers, AreOneForHalfAnHourByDefault) {
  const v1::Grant grant = WithApprovers("");
  EXPECT_EQ(grant.approvers().required(), 1);
  EXPECT_EQ(grant.approvers().expiry_seconds(), 1800);
}

TEST(Approvers, HaveNothingToApproveUnderTheDefaultPolicy) {
  PolicyParser parser;
  const std::string text = ReadFile(SANDY_SOURCE_DIR "/policy/default.txtpb", 1 << 20).value();
  ASSERT_TRUE(parser.Add("default", text).ok());
  const Policy policy = std::move(parser).Finish();
  ASSERT_EQ(policy.proto().grant_size(), 1);
  EXPECT_FALSE(HasApprovableRequests(policy.proto().grant(0)));
}

TEST(Approvers, MistakesAreRefusedByField) {
  const std::string one = " approvers { users: '1001' }";
  for (const auto& [fields, error] : std::vector<std::pair<std::string, std::string>>{
           {"aws { approve_actions: 'ecs:*' }", "nobody could approve"},
           {"kubernetes { server: 'https://k.test' approve_actions: '* *' }", "nobody could"},
           {"egress { host: 'a.test' approve_methods: 'POST' }", "nobody could approve"},
           {"mcp { approve_tools: '*' } approvers { required: 1 }", "nobody could approve"},
           {"approvers { users: '1001' required: 2 }", "more than the approvers"},
           {"approvers { groups: 'leads' required: 3 }", "required"},
           {"approvers { groups: 'leads' required: 0 }", "required"},
           {"approvers { groups: 'leads' expiry_seconds: 0 }", "expiry_seconds"},
           {"limits { pending_approvals: 0 }", "pending_approvals"},
           {"aws { approve_actions: 'UpdateService' }" + one, "approve_actions"},
           {"kubernetes { server: 'https://k.test' approve_actions: 'pods' }" + one,
            "approve_actions"},
           {"egress { host: 'a.test' approve_methods: 'post' }" + one, "in capitals"},
           {"egress { host: 'a.test' opaque_tcp: true approve_methods: '*' }" + one, "opaque_tcp"},
           {"mcp { remote { host: 'a.test' approve_methods: 'POST' } }" + one, "approve_tools"}}) {
    EXPECT_THAT(Message(Load(fields).status()), HasSubstr(error)) << fields;
  }
}

}  // namespace
}  // namespace sandy::policy::needs_approval_test
