#include "policy/aws.h"

#include <map>

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

namespace sandy::policy::aws_test {
namespace {

using testing::HasSubstr;

// Each line is as the image's table has it, before any correction.
constexpr const char* kTable = R"(bedrock:InvokeModel read
cognito-idp:GetUser unsigned
config:DeliverConfigSnapshot read
ec2:DescribeInstances read
ec2:TerminateInstances write
ecr:GetAuthorizationToken secret
fsx:DescribeClusterPeers unknown
fsx:DescribeVolumes secret
kms:Decrypt write
logs:StartQuery read
rds:DescribeDBInstances secret
s3:CreateSession credentials
s3:GetObject read
secretsmanager:GetSecretValue secret
sqs:ReceiveMessage read
ssm:GetParameter read
sts:AssumeRole credentials
swf:PollForActivityTask write
)";

Decision Decide(const std::string& rules, const std::string& action, const std::string& role = "") {
  v1::Grant grant;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString("name: 'g' " + rules, &grant));
  const std::pair<std::string, std::string> parts = absl::StrSplit(action, absl::MaxSplits(':', 1));
  return DecideAws(grant, AwsAccessTable::Parse(kTable).value(), parts.first, parts.second, role);
}

constexpr const char* kReadOnly = "aws { access: READ_ONLY }";
constexpr const char* kFull = "aws { access: FULL }";

TEST(AwsAccessTable, RefusesADamagedFile) {
  for (const char* text :
       {"", "\n", "a:B read", "a:B\n", "a:B reed\n", "B read\n", "a:B read x\n"}) {
    EXPECT_FALSE(AwsAccessTable::Parse(text).ok()) << text;
  }
}

TEST(AwsAccessTable, KeepsTheStricterOfTwoNamesThatDifferOnlyInCase) {
  for (const char* text : {"a:Bc read\na:BC write\n", "a:BC write\na:Bc read\n"}) {
    EXPECT_EQ(AwsAccessTable::Parse(text).value().Level("a:Bc"), AwsLevel::kWrite) << text;
  }
}

TEST(DecideAws, ReadOnlyAllowsReadsInAnyLetterCase) {
  for (const char* action : {"ec2:DescribeInstances", "EC2:describeinstances", "logs:StartQuery",
                             "rds:DescribeDBInstances", "fsx:DescribeVolumes", "ssm:GetParameter",
                             "logs:GetLogObject"}) {
    EXPECT_TRUE(Decide(kReadOnly, action).allowed) << action;
  }
}

TEST(DecideAws, ReadOnlySaysWhatKindItRefusedAndGivesTheLineThatWouldAllowIt) {
  const std::map<std::string, std::string> kinds = {
      {"ec2:TerminateInstances", "is a write"},
      {"config:DeliverConfigSnapshot", "is a write"},
      {"secretsmanager:GetSecretValue", "return a secret"},
      {"kms:Decrypt", "return a secret"},
      {"EBS:getsnapshotblock", "return a secret"},
      {"cloudfront:VerifyDnsConfiguration", "contact a host"},
      {"bedrock:InvokeModel", "runs a model"},
      {"sqs:ReceiveMessage", "consumes"},
      {"swf:PollForActivityTask", "consumes"},
      {"fsx:DescribeClusterPeers", "unknown"},
      {"new:DescribeThings", "unknown"},
  };
  for (const auto& [action, kind] : kinds) {
    const std::string line = "aws { allow_actions: \"" + action + "\" }";
    EXPECT_FALSE(Decide(kReadOnly, action).allowed) << action;
    EXPECT_THAT(Decide(kReadOnly, action).reason, testing::AllOf(HasSubstr(kind), HasSubstr(line)));
    EXPECT_TRUE(Decide(line, action).allowed) << action;
    EXPECT_TRUE(Decide(kFull, action).allowed) << action;
  }
}

TEST(DecideAws, NoGrantAllowsAnOperationThatActsForATokensOwner) {
  for (const char* rules : {kReadOnly, kFull, "aws { allow_actions: '*' }"}) {
    const Decision decision = Decide(rules, "cognito-idp:GetUser");
    EXPECT_FALSE(decision.allowed) << rules;
    EXPECT_THAT(decision.reason, HasSubstr("someone other than this run"));
  }
}

TEST(DecideAws, AssumeRoleNeedsAListedRoleAtEveryAccessLevel) {
  const std::string audit = "arn:aws:iam::111122223333:role/Audit";
  for (const std::string access : {"", "access: READ_ONLY", "access: FULL allow_actions: '*'"}) {
    const std::string rules = "aws { " + access + " assume_roles: 'arn:aws:iam::*:role/Audit' }";
    EXPECT_TRUE(Decide(rules, "sts:AssumeRole", audit).allowed) << access;
    EXPECT_FALSE(Decide(rules, "sts:AssumeRoleWithSAML", audit).allowed) << access;
    for (const char* role :
         {"", "arn:aws:iam::111122223333:role/audit", "arn:aws:iam::111122223333:role/Auditor",
          "arn:aws:iam::111122223333:role/Admin:role/Audit", "arn:aws:iam::1 \n:role/Audit"}) {
      EXPECT_FALSE(Decide(rules, "sts:AssumeRole", role).allowed) << access << role;
    }
  }
  EXPECT_THAT(Decide(kFull, "sts:AssumeRole", audit).reason,
              HasSubstr("aws { assume_roles: \"" + audit + "\" }"));
  EXPECT_FALSE(
      Decide("aws { assume_roles: 'arn:*' deny_actions: 'sts:*' }", "sts:AssumeRole", audit)
          .allowed);
}

TEST(DecideAws, AnAbsentFieldDenies) {
  for (const char* rules : {"", "aws {}", "aws { allow_actions: 's3:*' }"}) {
    EXPECT_FALSE(Decide(rules, "ec2:DescribeInstances").allowed) << rules;
  }
}

TEST(DecideAws, DenyWinsInAnyLetterCase) {
  const char* rules = "aws { access: FULL allow_actions: 's3:GetObject' deny_actions: 'S3:get*' }";
  EXPECT_FALSE(Decide(rules, "s3:GetObject").allowed);
  EXPECT_THAT(Decide(rules, "s3:GetObject").reason, HasSubstr("deny_actions: \"S3:get*\""));
  EXPECT_TRUE(Decide(rules, "s3:PutObject").allowed);
  EXPECT_TRUE(Decide(rules, "s3tables:GetTable").allowed);
}

TEST(DecideAws, NoGrantAllowsAnUnnamedRequestOrOneThatReturnsCredentials) {
  for (const char* action :
       {"ec2:", ":DescribeInstances", "ec2:Describe*", "ec2:Describe:Terminate", "sts:AssumeRole",
        "sts:GetSessionToken", "iam:CreateAccessKey", "ecr:GetAuthorizationToken",
        "s3:CreateSession"}) {
    EXPECT_FALSE(Decide("aws { access: FULL allow_actions: '*' }", action).allowed) << action;
  }
}

TEST(IsActionPattern, AdmitsNoWildcardButTheStar) {
  for (const char* pattern : {"*", "s3:*", "*:List*", "cognito-idp:GetUser"}) {
    EXPECT_TRUE(IsActionPattern(pattern)) << pattern;
  }
  for (const char* pattern : {"", "s3", "s3:", "s3:Get?", "s3:[A-Z]*", "s3:Get Object", "a:b:c"}) {
    EXPECT_FALSE(IsActionPattern(pattern)) << pattern;
  }
}

}  // namespace
}  // namespace sandy::policy::aws_test
