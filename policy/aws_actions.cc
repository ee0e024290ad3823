#include "policy/aws_actions.h"

#include <algorithm>
#include <array>
#include <span>

#include "policy/aws.h"

namespace sandy::policy {
namespace {

// clang-format off
// The table finds every reply that has a field for access keys. These give tokens, passwords and
// sign-in links that stand for the caller just as well.
constexpr auto kCredentials = std::to_array<const char*>({
    "sts:Assume*", "sts:Get*Token", "sts:Get*Credentials", "sts:Issue*",
    "iam:CreateAccessKey", "iam:CreateServiceSpecificCredential", "iam:ResetServiceSpecificCredential",
    "*:GetAuthorizationToken", "*:GetAccessToken", "*:GetIdentityCenterAuthToken",
    "*:GetSessionEndpoint", "*:CreatePresigned*", "*:CreateTokenWithIAM",
    "cognito-identity:GetOpenIdToken*", "bedrock-agentcore:GetWorkloadAccessToken*",
    "redshift:GetClusterCredentials*", "redshift-serverless:GetCredentials",
    "elasticmapreduce:GetClusterSessionCredentials",
    "emr-containers:GetManagedEndpointSessionCredentials",
});

// They take a message or a task, which its real consumer then does not get.
constexpr auto kConsuming = std::to_array<const char*>({
    "sqs:ReceiveMessage", "kinesis:Receive*", "states:GetActivityTask", "*:PollFor*",
});

constexpr auto kSecrets = std::to_array<const char*>({
    // The secret is in a field with a bland name, such as Value.
    "ssm:GetParameter*", "kms:Decrypt", "kms:GenerateDataKey", "kms:GenerateDataKeyPair",
    "apigateway:GetApiKey*", "apigateway:GetUsagePlanKey*", "appsync:ListApiKeys", "geo:DescribeKey",
    "wafv2:GetDecryptedAPIKey", "quicksight:GetIdentityContext",
    "amplify:GetWebhook", "amplify:ListWebhooks", "macie2:GetSensitiveDataOccurrences",
    "wafv2:GetSampledRequests",
    // It is inside a document or a map of settings.
    "cognito-idp:DescribeIdentityProvider", "cognito-idp:GetIdentityProviderByIdentifier",
    "directconnect:DescribeRouterConfiguration", "ec2:GetVpnConnectionDeviceSampleConfiguration",
    "glue:GetConnection", "glue:GetConnections",
    // Cloud Control reads any type of resource, those above included.
    "cloudformation:GetResource", "cloudformation:ListResources",
    // They make a presigned URL, which works for whoever holds it.
    "amplify:GetArtifactUrl", "auditmanager:GetAssessmentReportUrl", "*:GetResourceDashboard",
    "emr-serverless:GetDashboardForJobRun", "glue:GetDashboardUrl",
    "elasticbeanstalk:RetrieveEnvironmentInfo", "sagemaker:CreateHubContentPresignedUrls",
    "sagemaker:RenderUiTemplate", "wafv2:GenerateMobileSdkReleaseUrl",
});

// Published as reads.
constexpr auto kWrites = std::to_array<const char*>({
    // They write to a bucket or send a message.
    "config:DeliverConfigSnapshot", "ec2:StartDeclarativePoliciesReport",
    "elasticbeanstalk:RequestEnvironmentInfo", "cognito-idp:GetUserAttributeVerificationCode",
    // They run the account's own code.
    "iot:TestInvokeAuthorizer", "transfer:TestIdentityProvider",
    // They change a resource's state.
    "bedrock-agentcore:CompleteResourceTokenAuth", "dms:TestConnection", "ds:VerifyTrust",
    "kms:GetParametersForImport",
});

constexpr auto kReads = std::to_array<const char*>({
    // Everyday inventory, whose reply has a secret's field only because it shares a shape with the
    // request that sets the secret.
    "rds:DescribeDBClusters", "rds:DescribeDBInstances", "rds:DescribeTenantDatabases",
    "redshift:DescribeClusters", "dms:DescribeEndpoints", "elasticmapreduce:DescribeCluster",
    "elasticloadbalancing:DescribeListeners", "elasticloadbalancing:DescribeRules",
    "ec2:DescribeVerifiedAccessTrustProviders", "fsx:Describe*", "datasync:DescribeLocationFsx*",
    "iam:ListVirtualMFADevices", "securityhub:GetFindings", "codebuild:BatchGetProjects",
    // Published as writes, and they change nothing.
    "glue:DescribeConnectionType", "glue:ListConnectionTypes", "quicksight:Describe*Permissions",
    "secretsmanager:ValidateResourcePolicy",
});
// clang-format on

bool MatchesAny(std::span<const char* const> patterns, absl::string_view action) {
  return std::ranges::any_of(
      patterns, [action](const char* pattern) { return MatchesAction(pattern, action); });
}

}  // namespace

AwsLevel CorrectedLevel(const AwsAccessTable& table, absl::string_view action) {
  const AwsLevel level = table.Level(action);
  if (level == AwsLevel::kCredentials || MatchesAny(kCredentials, action)) {
    return AwsLevel::kCredentials;
  }
  if (MatchesAny(kConsuming, action)) return AwsLevel::kConsuming;
  if (MatchesAny(kSecrets, action)) return AwsLevel::kSecret;
  if (MatchesAny(kWrites, action)) return AwsLevel::kWrite;
  // A wildcard must not vouch for an operation that nobody has classified.
  if (level != AwsLevel::kUnknown && MatchesAny(kReads, action)) return AwsLevel::kRead;
  return level;
}

}  // namespace sandy::policy
