#include "policy/aws_actions.h"

#include <algorithm>
#include <array>
#include <span>

#include "policy/aws.h"

namespace sandy::policy {
namespace {

// clang-format off
// The table finds every reply that has a field for access keys. These give tokens, passwords and
// sign-in links that work as the caller's credentials too.
constexpr auto kCredentials = std::to_array<const char*>({
    "sts:Assume*", "sts:Get*Token", "sts:Get*Credentials", "sts:Issue*",
    "iam:CreateAccessKey", "iam:CreateServiceSpecificCredential", "iam:ResetServiceSpecificCredential",
    "*:GetAuthorizationToken", "*:GetAccessToken", "*:GetIdentityCenterAuthToken",
    "*:GetSessionEndpoint", "*:CreatePresigned*", "*:CreateTokenWithIAM",
    "cognito-identity:GetOpenIdToken*", "bedrock-agentcore:GetWorkloadAccessToken*",
    "redshift:GetClusterCredentials*", "redshift-serverless:GetCredentials",
    "elasticmapreduce:GetClusterSessionCredentials",
    "emr-containers:GetManagedEndpointSessionCredentials",
    "appstream:Create*StreamingURL", "connect:CreateAuthCode", "connect:GetFederationToken",
    "datazone:GetIamPortalLoginUrl", "finspace:GetKxConnectionString", "gamelift:GetComputeAuthToken",
    "gamelift:GetInstanceAccess", "gameliftstreams:CreateStreamSessionAdminShell", "iot:OpenTunnel",
    "iot:RotateTunnelAccessToken", "kinesisanalytics:CreateApplicationPresignedUrl",
    "lambda:CreateMicrovm*AuthToken", "lightsail:CreateContainerServiceRegistryLogin",
    "lightsail:GetInstanceAccessDetails", "m2:GetSignedBluinsightsUrl", "opsworks:GrantAccess",
    "signin:CreateOAuth2Token*", "workmail:AssumeImpersonationRole",
});

// They take a message or a task, which its real consumer then does not get.
constexpr auto kConsuming = std::to_array<const char*>({
    "sqs:ReceiveMessage", "kinesis:Receive*", "states:GetActivityTask", "*:PollFor*",
});

constexpr auto kSecrets = std::to_array<const char*>({
    // The secret is in a field with a bland name, such as Value.
    "kms:Decrypt", "kms:GenerateDataKey", "kms:GenerateDataKeyPair",
    "apigateway:GetApiKey*", "apigateway:GetUsagePlanKey*", "appsync:ListApiKeys", "geo:DescribeKey",
    "wafv2:GetDecryptedAPIKey", "quicksight:GetIdentityContext",
    "amplify:GetWebhook", "amplify:ListWebhooks", "macie2:GetSensitiveDataOccurrences",
    "a4b:GetRoomSkillParameter", "a4b:ResolveRoom", "aidevops:ListWebhooks", "amplifybackend:GetToken",
    "aws-marketplace:GetAgreementEntitlements", "chime:GetMediaPipeline",
    "gamelift:GetPlayerConnectionDetails", "iotmanagedintegrations:GetManagedThing",
    "iotmanagedintegrations:ListDiscoveredDevices", "iotwireless:GetWirelessDevice", "ivs:*GetStreamKey",
    "ivs:GetIngestConfiguration", "managedblockchain:GetAccessor", "mobiletargeting:GetBaiduChannel",
    "mobiletargeting:GetGcmChannel", "partnercentral:GetBenefitAllocation", "snowball:GetJobUnlockCode",
    // It is in raw disk blocks, which cannot be masked.
    "ebs:GetSnapshotBlock",
    // It is inside a document or a map of settings.
    "cognito-idp:DescribeIdentityProvider", "cognito-idp:GetIdentityProviderByIdentifier",
    "directconnect:DescribeRouterConfiguration", "ec2:GetVpnConnectionDeviceSampleConfiguration",
    "glue:GetConnection", "glue:GetConnections",
    "aidevops:GetService", "aidevops:ListServices", "datapipeline:DescribeObjects",
    "datapipeline:EvaluateExpression", "datapipeline:GetPipelineDefinition",
    "gameliftstreams:GetStreamSession", "lex:GetBotChannelAssociation*",
    "opsworks-cm:DescribeNodeAssociationStatus", "opsworks-cm:DescribeServers",
    "opsworks-cm:ExportServerEngineAttribute", "workspaces-web:GetIdentityProvider",
    // Cloud Control reads any type of resource, those above included.
    "cloudformation:GetResource", "cloudformation:ListResources",
    // They make a presigned URL, which works for whoever holds it.
    "amplify:GetArtifactUrl", "auditmanager:GetAssessmentReportUrl", "*:GetResourceDashboard",
    "emr-serverless:GetDashboardForJobRun", "glue:GetDashboardUrl",
    "elasticbeanstalk:RetrieveEnvironmentInfo", "sagemaker:CreateHubContentPresignedUrls",
    "sagemaker:RenderUiTemplate", "wafv2:GenerateMobileSdkReleaseUrl",
    "connect:GetAttachedFile", "devicefarm:GetRemoteAccessSession", "devicefarm:ListRemoteAccessSessions",
    "evs:GetDepotUrl", "gameliftstreams:GetStreamUrl", "gameliftstreams:ListStreamUrls",
    "groundstation:GetAgentTaskResponseUrl", "inspector:GetAssessmentReport", "invoicing:GetInvoicePDF",
    "iotanalytics:GetDatasetContent", "iotmanagedintegrations:GetAccountAssociation",
    "kinesisvideo:Get*StreamingSessionURL", "lex:GetExport", "lex:GetTestExecutionArtifactsUrl",
    "nimble:GetStreamingSessionStream", "partnercentral:GetVerification", "profile:GetUploadJobPath",
    "ses:GetArchiveMessage", "snowball:DescribeReturnShippingLabel", "snowball:GetJobManifest",
    "snowball:GetSoftwareUpdates", "social-messaging:GetWhatsAppFlowPreview", "support:GetAttachment*Link*",
});

// AWS looks up a name of the caller's choice, which that name's servers or its registry then see.
constexpr auto kOutbound = std::to_array<const char*>({
    "cloudfront:VerifyDnsConfiguration", "ses:GetEmailAddressInsights",
    "route53domains:CheckDomain*", "route53domains:GetDomainSuggestions",
    // AWS fetches the caller's URL, or asks a carrier about the caller's phone number.
    "mediaconvert:Probe", "workmail:TestAvailabilityConfiguration", "mobiletargeting:PhoneNumberValidate",
    "sms-voice:CarrierLookup", "social-messaging:GetWhatsAppCallPermission",
});

// AWS publishes most of these as reads.
constexpr auto kComputing = std::to_array<const char*>({
    // They run a model, which is charged by its input. An agent or a flow can also call tools.
    "bedrock:AgenticRetrieve*", "bedrock:ApplyGuardrail", "bedrock:Converse*", "bedrock:CountTokens",
    "bedrock:GenerateQuery", "bedrock:Invoke*", "bedrock:OptimizePrompt", "bedrock:Retrieve*",
    "comprehend:BatchDetect*", "comprehend:Classify*", "comprehend:Contains*", "comprehend:Detect*",
    "comprehendmedical:Detect*", "comprehendmedical:Infer*", "entityresolution:GetMatchId",
    "forecast:Query*", "frauddetector:GetEventPrediction", "iotsitewise:InvokeAssistant",
    "iotwireless:GetPositionEstimate", "kendra-ranking:Rescore", "lex:GenerateBotElement",
    "personalize:Get*Recommendations", "personalize:GetPersonalizedRanking",
    "polly:StartSpeechSynthesisStream", "polly:SynthesizeSpeech", "profile:DetectProfileObjectType",
    "profile:GetAutoMergingPreview", "profile:GetProfileRecommendations", "qbusiness:Chat*",
    "qbusiness:SearchRelevantContent", "rekognition:Compare*", "rekognition:Detect*",
    "rekognition:Recognize*", "rekognition:Search*", "sagemaker:InvokeEndpoint*", "textract:Analyze*",
    "textract:Detect*", "translate:Translate*", "wisdom:QueryAssistant", "wisdom:Retrieve",
    // They run the account's functions, or work under a role that the caller passes.
    "iotanalytics:RunPipelineActivity", "iottwinmaker:GetPropertyValue*",
    "kinesisanalytics:DiscoverInputSchema", "lookoutmetrics:GetSampleData", "sagemaker-geospatial:GetTile",
});

// gateway/aws/queries.cc finds the id of the query in each.
constexpr auto kStopsQuery = std::to_array<const char*>({
    "athena:StopQueryExecution", "cloudtrail:CancelQuery", "logs:StopQuery", "xray:CancelTraceRetrieval",
});

// Writes that AWS's published access levels list as reads.
constexpr auto kWrites = std::to_array<const char*>({
    // They write to a bucket or send a message.
    "config:DeliverConfigSnapshot", "ec2:StartDeclarativePoliciesReport",
    "elasticbeanstalk:RequestEnvironmentInfo", "tax:GetTaxRegistrationDocument",
    // They run the account's own code.
    "iot:TestInvokeAuthorizer", "transfer:TestIdentityProvider",
    // They change a resource's state.
    "bedrock-agentcore:CompleteResourceTokenAuth", "dms:TestConnection", "ds:VerifyTrust",
    "kms:GetParametersForImport",
    "a4b:StartSmartHomeApplianceDiscovery", "payment-cryptography:GetParametersFor*",
    // It signs with a private key.
    "payment-cryptography:GetCertificateSigningRequest",
    // It can stop someone else's query, and the gateway does not track whose these are.
    "internetmonitor:StopQuery",
});

constexpr auto kReads = std::to_array<const char*>({
    // Everyday inventory, whose reply has a secret's field only because it shares a shape with the
    // request that sets the secret.
    "rds:DescribeDBClusters", "rds:DescribeDBInstances", "rds:DescribeTenantDatabases",
    "redshift:DescribeClusters", "dms:DescribeEndpoints", "elasticmapreduce:DescribeCluster",
    "elasticloadbalancing:DescribeListeners", "elasticloadbalancing:DescribeRules",
    "ec2:DescribeVerifiedAccessTrustProviders", "fsx:Describe*", "datasync:DescribeLocationFsx*",
    "iam:ListVirtualMFADevices", "securityhub:GetFindings", "codebuild:BatchGetProjects",
    // Everyday inventory with a secret in a field or two, which the gateway masks.
    "amplify:ListApps", "cognito-idp:DescribeUserPoolClient", "directconnect:DescribeVirtualInterfaces",
    "ds:DescribeDirectories", "ec2:DescribeVpnConnections", "firehose:DescribeDeliveryStream",
    "glue:GetJob", "glue:GetJobs",
    "lightsail:GetRelationalDatabase", "lightsail:GetRelationalDatabases",
    // The field holds the name or the path of a secret.
    "appmesh:DescribeVirtualGateway", "appmesh:DescribeVirtualNode", "mediaconvert:GetJob*",
    "mediaconvert:GetPreset", "mediaconvert:ListJob*", "mediaconvert:ListPresets",
    "mediaconvert:SearchJobs",
    // Published as writes, and they change nothing.
    "glue:DescribeConnectionType", "glue:ListConnectionTypes", "quicksight:Describe*Permissions",
    "secretsmanager:ValidateResourcePolicy", "sts:DecodeAuthorizationMessage", "cloudtrail:StartQuery",
});

// Absent from the published levels, so each is spelt out.
constexpr auto kUnpublishedReads = std::to_array<const char*>({
    "cloudfront:ListDistributionsByOwnedResource", "cloudtrail:ListInsightsMetricData",
    "cloudwatch:DescribeAlarmContributors", "logs:GetLogObject", "securityhub:GetFindingStatisticsV2",
    "dms:DescribeDataProviders", "dms:DescribeExtensionPackAssociations", "dms:DescribeInstanceProfiles",
    "dms:DescribeMetadataModelAssessments", "dms:DescribeMetadataModelConversions",
    "dms:DescribeMetadataModelExportsAsScript", "dms:DescribeMetadataModelExportsToTarget",
    "dms:DescribeMigrationProjects",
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
  if (level == AwsLevel::kUnsigned) return level;
  if (MatchesAny(kConsuming, action)) return AwsLevel::kConsuming;
  if (MatchesAny(kSecrets, action)) return AwsLevel::kSecret;
  if (MatchesAny(kOutbound, action)) return AwsLevel::kOutbound;
  if (level != AwsLevel::kWrite && MatchesAny(kComputing, action)) return AwsLevel::kComputing;
  if (MatchesAny(kWrites, action)) return AwsLevel::kWrite;
  if (StopsQuery(action) || MatchesAny(kUnpublishedReads, action)) return AwsLevel::kRead;
  // A wildcard must not vouch for an operation that nobody has classified.
  if (level != AwsLevel::kUnknown && MatchesAny(kReads, action)) return AwsLevel::kRead;
  return level;
}

bool StopsQuery(absl::string_view action) { return MatchesAny(kStopsQuery, action); }

}  // namespace sandy::policy
