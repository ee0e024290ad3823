#include "policy/aws_actions.h"

#include <algorithm>
#include <array>
#include <span>

#include "policy/aws.h"

namespace sandy::policy {
namespace {

// clang-format off
constexpr auto kReturnCredentials = std::to_array<const char*>({
    "sts:Assume*", "sts:Get*Token", "sts:Get*Credentials",
    "iam:CreateAccessKey", "iam:CreateServiceSpecificCredential", "iam:ResetServiceSpecificCredential",
    "*:GetAuthorizationToken", "*:GetAccessToken", "*:GetSessionEndpoint", "*:CreatePresigned*",
    "*:GetRoleCredentials", "*:GetCredentialsForIdentity", "*:GetOpenIdToken*",
    "*:CreateTokenWithIAM", "*:AssumeRoleForPodIdentity",
    "s3:CreateSession", "s3express:CreateSession", "s3:GetDataAccess",
    "lakeformation:Assume*", "lakeformation:GetTemporary*",
    "codepipeline:Get*JobDetails", "codepipeline:PollForJobs",
    "redshift:GetClusterCredentials*", "redshift-serverless:GetCredentials",
    "bedrock-agentcore:GetWorkloadAccessToken*", "elasticmapreduce:GetClusterSessionCredentials",
    "emr-containers:GetManagedEndpointSessionCredentials",
});

// AWS names an operation Describe* or List* only if it reads. Get* is not so dependable (it covers
// GetSecretValue and GetPasswordData), so those are listed one family at a time.
constexpr auto kReads = std::to_array<const char*>({
    "*:Describe*", "*:List*",
    "sts:GetCallerIdentity", "sts:GetAccessKeyInfo",
    "s3:GetObject", "s3:GetObjectAcl", "s3:GetObjectAttributes", "s3:GetObjectTagging",
    "s3:GetObjectRetention", "s3:GetObjectLegalHold", "s3:GetObjectLockConfiguration",
    "s3:GetBucket*", "s3:GetPublicAccessBlock", "s3:HeadBucket", "s3:HeadObject",
    "iam:GetAccount*", "iam:GetAccessKeyLastUsed", "iam:GetGroup*", "iam:GetInstanceProfile",
    "iam:GetLoginProfile", "iam:GetPolicy*", "iam:GetRole*", "iam:GetUser*",
    "ec2:GetConsoleOutput", "ec2:GetEbs*", "ec2:GetManagedPrefixList*",
    "cloudwatch:GetMetricData", "cloudwatch:GetMetricStatistics", "cloudwatch:GetDashboard",
    "logs:FilterLogEvents", "logs:GetLogEvents", "logs:GetQueryResults",
    "cloudtrail:LookupEvents", "cloudtrail:GetTrail*", "cloudtrail:GetEventSelectors",
    "ce:GetCost*", "ce:GetDimensionValues", "ce:GetTags", "ce:GetAnomalies",
    "ce:GetReservation*", "ce:GetSavingsPlans*", "ce:GetUsageForecast",
    "dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:Scan",
    "lambda:GetFunctionConfiguration", "lambda:GetPolicy", "lambda:GetAccountSettings",
    "route53:GetHostedZone*", "route53:GetHealthCheck*",
    "sqs:GetQueueAttributes", "sqs:GetQueueUrl", "sns:GetTopicAttributes",
    "kms:GetKeyPolicy", "kms:GetKeyRotationStatus", "tag:GetResources", "tag:GetTag*",
});

// Named like reads, but the reply has a field for a password, key or token.
constexpr auto kReadsOfSecrets = std::to_array<const char*>({
    "*:ListApiKeys", "cognito-idp:List*Secrets", "amplify:ListApps", "amplify:ListBranches",
    "cloudhsm:DescribeClusters", "codepipeline:ListWebhooks",
    "cognito-idp:DescribeUserPoolClient", "cognito-idp:DescribeIdentityProvider",
    "dataexchange:ListJobs", "dataexchange:ListRevisionAssets",
    "directconnect:DescribeVirtualInterfaces", "directconnect:DescribeRouterConfiguration",
    "ds:DescribeDirectories", "ec2:DescribeVpnConnections", "geo:DescribeKey",
    "iot:ListTopicRuleDestinations", "quicksight:DescribeAssetBundle*Job",
    "storagegateway:DescribeChapCredentials",
});
// clang-format on

bool MatchesAny(std::span<const char* const> patterns, absl::string_view action) {
  return std::ranges::any_of(
      patterns, [action](const char* pattern) { return MatchesAction(pattern, action); });
}

}  // namespace

bool ReturnsCredentials(absl::string_view action) { return MatchesAny(kReturnCredentials, action); }

bool IsPlainRead(absl::string_view action) {
  return MatchesAny(kReads, action) && !MatchesAny(kReadsOfSecrets, action);
}

}  // namespace sandy::policy
