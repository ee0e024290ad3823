#include "policy/aws.h"

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

namespace sandy::policy {
namespace {

Decision Decide(const std::string& rules, const std::string& action) {
  v1::Grant grant;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString("name: 'g' " + rules, &grant));
  const std::pair<std::string, std::string> parts = absl::StrSplit(action, absl::MaxSplits(':', 1));
  return DecideAws(grant, parts.first, parts.second);
}

constexpr const char* kReadOnly = "aws { access: READ_ONLY }";
constexpr const char* kFull = "aws { access: FULL }";

TEST(DecideAws, ReadOnlyAllowsReads) {
  for (const char* action :
       {"ec2:DescribeInstances", "s3:ListObjectsV2", "s3:GetObject", "sts:GetCallerIdentity",
        "secretsmanager:ListSecrets", "iam:GetRole"}) {
    EXPECT_TRUE(Decide(kReadOnly, action).allowed) << action;
  }
}

TEST(DecideAws, ReadOnlyRefusesWritesSecretsAndConsumingReadsAndGivesTheLineThatWouldAllowThem) {
  for (const std::string action :
       {"ec2:TerminateInstances", "s3:PutObject", "secretsmanager:GetSecretValue", "kms:Decrypt",
        "ssm:GetParameter", "sqs:ReceiveMessage", "ec2:GetPasswordData", "appsync:ListApiKeys",
        "cognito-idp:DescribeUserPoolClient", "ec2:DescribeVpnConnections", "new:Frobnicate"}) {
    const std::string line = "aws { allow_actions: \"" + action + "\" }";
    EXPECT_FALSE(Decide(kReadOnly, action).allowed) << action;
    EXPECT_THAT(Decide(kReadOnly, action).reason, testing::HasSubstr(line));
    EXPECT_TRUE(Decide(line, action).allowed) << action;
    EXPECT_TRUE(Decide(kFull, action).allowed) << action;
  }
}

TEST(DecideAws, AnAbsentFieldDenies) {
  for (const char* rules : {"", "aws {}", "aws { allow_actions: 's3:*' }"}) {
    EXPECT_FALSE(Decide(rules, "ec2:DescribeInstances").allowed) << rules;
  }
}

TEST(DecideAws, DenyWinsInAnyLetterCase) {
  const char* rules = "aws { access: FULL allow_actions: 's3:GetObject' deny_actions: 'S3:get*' }";
  EXPECT_FALSE(Decide(rules, "s3:GetObject").allowed);
  EXPECT_THAT(Decide(rules, "s3:GetObject").reason,
              testing::HasSubstr("deny_actions: \"S3:get*\""));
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
}  // namespace sandy::policy
