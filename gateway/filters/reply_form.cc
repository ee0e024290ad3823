#include "gateway/filters/reply_form.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace sandy::gateway {
namespace {

using Body = ReplyForm::Body;
using masking::FieldRule;
using enum masking::NameKind;

// clang-format off
// Their reply is whatever someone stored or computed, and not a document of the API's.
constexpr auto kRawReplies = std::to_array<const char*>({
    "apigateway:ExportApi", "apigateway:GetExport", "apigateway:GetSdk",
    "appconfig:*HostedConfigurationVersion", "appconfig:GetConfiguration",
    "appconfig:GetLatestConfiguration", "appsync:GetIntrospectionSchema", "backup-storage:Get*",
    "bedrock-agentcore:InvokeAgentRuntime", "bedrock:InvokeModel", "cloudfront:GetConnectionFunction",
    "cloudfront:GetFunction", "codeartifact:GetPackageVersionAsset", "codeguru-profiler:GetProfile",
    "dataexchange:SendApiAsset", "datazone:GetLineageEvent", "ebs:GetSnapshotBlock", "geo-maps:Get*",
    "geo:GetMap*", "glacier:GetJobOutput", "iot:*ThingShadow", "iotwireless:GetPositionEstimate",
    "iotwireless:GetResourcePosition", "kinesisvideo:GetClip", "kinesisvideo:GetMedia",
    "kinesisvideo:GetMediaForFragmentList", "lakeformation:GetWorkUnitResults", "lambda:Invoke",
    "lex:PostContent", "lex:PutSession", "lex:RecognizeUtterance", "medialive:DescribeInputDeviceThumbnail",
    "mediastore:GetObject", "medical-imaging:GetImageFrame", "medical-imaging:GetImageSetMetadata",
    "omics:GetReadSet", "omics:GetReference", "polly:SynthesizeSpeech", "s3:GetBucketPolicy",
    "s3:GetObjectAnnotation", "s3:GetObjectTorrent", "s3:GetPart", "sagemaker-geospatial:GetTile",
    "sagemaker:InvokeEndpoint", "sagemaker:Sample*", "schemas:GetCodeBindingSource",
    "tnb:Get*PackageContent", "tnb:Get*PackageDescriptor", "workmailmessageflow:GetRawMessageContent",
});

// They return stored configuration, and quote nothing of the request in it.
constexpr auto kConfigurationReads = std::to_array<const char*>({
    "amplify:Get*", "amplify:List*", "apigateway:GetStage*", "apprunner:DescribeService",
    "appsync:GetGraphqlApiEnvironmentVariables", "autoscaling:DescribeLaunchConfigurations",
    "batch:Describe*", "cloudformation:DescribeChangeSet", "cloudformation:DescribeStackSet",
    "cloudformation:DescribeStacks", "cloudformation:ListExports", "cloudfront:GetDistribution*",
    "cloudfront:ListDistributions", "codebuild:BatchGet*", "codepipeline:GetPipeline",
    "ec2:DescribeInstanceAttribute", "ec2:DescribeLaunchTemplateVersions", "ec2:DescribeSpot*",
    "ec2:GetLaunchTemplateData", "ecs:Describe*", "elasticbeanstalk:DescribeConfigurationSettings",
    "glue:GetJob*", "lambda:GetFunction*", "lambda:ListFunctions", "lambda:ListVersionsByFunction",
    "pipes:DescribePipe", "sagemaker:Describe*", "ssm:GetParameter*",
});

constexpr auto kApiKeys = std::to_array<FieldRule>({{"", "value", kAlways}});
// A load balancer, a CDN or a firewall can let in only requests that carry a shared secret.
constexpr auto kOriginHeaders = std::to_array<FieldRule>({{"", "HeaderValue", kLikely}});
constexpr auto kListenerRules = std::to_array<FieldRule>({{"HttpHeaderConfig", "Values", kLikely}});
constexpr auto kFirewallRules = std::to_array<FieldRule>({
    {"", "SearchString", kLikely, /*is_base64=*/true}, {"", "TargetString", kLikely, true}});
constexpr auto kItems = std::to_array<FieldRule>({{"", "B", kUnknown, true}, {"", "BS", kUnknown, true}});
constexpr auto kDataKeys = std::to_array<FieldRule>({
    {"", "Plaintext", kAlways, true}, {"", "PrivateKeyPlaintext", kAlways, true}, {"", "SharedSecret", kAlways, true},
    {"", "Signature", kExempt}});
constexpr auto kSignatures = std::to_array<FieldRule>({{"", "signature", kExempt}});
constexpr auto kSecretValues = std::to_array<FieldRule>({{"", "SecretString", kAlways}, {"", "SecretBinary", kAlways, true}});
constexpr auto kMfaSeeds = std::to_array<FieldRule>({{"", "Base32StringSeed", kAlways, true}, {"", "QRCodePNG", kAlways, true}});
constexpr auto kParameter = std::to_array<FieldRule>({{"", "Parameter", kUnknown, false, /*is_config=*/true}});
constexpr auto kSubscriptions = std::to_array<FieldRule>({{"", "Endpoint", kWeak}});
constexpr auto kDkimRecords = std::to_array<FieldRule>({{"DkimAttributes", "Tokens", kExempt}, {"", "DkimTokens", kExempt}});
constexpr auto kJoiningCodes = std::to_array<FieldRule>({{"", "activationCode", kSecret}, {"", "inviteCode", kSecret}});
constexpr auto kLicenceKeys = std::to_array<FieldRule>({{"", "solutionKey", kAlways}, {"", "vsanKey", kAlways}});
constexpr auto kVideoKeys = std::to_array<FieldRule>({{"", "staticKeyValue", kAlways}});
constexpr auto kCardData = std::to_array<FieldRule>({{"", "PlainText", kAlways}});
// A script needs these as they are in order to fetch an object.
constexpr auto kObjectNames = std::to_array<FieldRule>({{"Contents", "Key", kExempt}, {"Version", "Key", kExempt}, {"", "Prefix", kExempt}});

constexpr auto kSchemas = std::to_array<std::pair<const char*, std::span<const FieldRule>>>({
    {"apigateway:*ApiKey*", kApiKeys}, {"apigateway:*UsagePlanKey*", kApiKeys},
    {"cloudfront:*", kOriginHeaders}, {"dynamodb:*", kItems}, {"eks:*", kJoiningCodes},
    {"elasticloadbalancing:*", kListenerRules}, {"iam:*MFADevice*", kMfaSeeds}, {"kms:*", kDataKeys},
    {"s3:List*", kObjectNames}, {"secretsmanager:*", kSecretValues}, {"ses:*", kDkimRecords},
    {"signer:*", kSignatures}, {"sns:*", kSubscriptions},
    {"ssm:*", kParameter}, {"waf*", kFirewallRules},
    {"evs:*", kLicenceKeys}, {"medialive:*", kVideoKeys}, {"payment-cryptography:*", kCardData},
    {"thinclient:*", kJoiningCodes}, {"wickr:*", kJoiningCodes},
});

constexpr auto kConfigMaps = std::to_array<FieldRule>({
    {"", "data", kUnknown, false, true}, {"binaryData", "", kUnknown, true, true},
    {"data", "userlist.txt", kAlways}});  // PgBouncer's logins, which have no names.
constexpr auto kSecrets = std::to_array<FieldRule>({
    {"data", "", kAlways, true, true}, {"stringData", "", kAlways, false, true}});
// clang-format on

bool Matches(const char* pattern, const std::string& action) {
  return pattern[0] == action[0] && fnmatch(pattern, action.c_str(), 0) == 0;
}

bool MatchesAny(std::span<const char* const> patterns, const std::string& action) {
  return std::ranges::any_of(patterns, [&](const char* one) { return Matches(one, action); });
}

ReplyForm FormOfAws(const AwsCall& call) {
  const std::string action = absl::StrCat(call.service(), ":", call.operation());
  ReplyForm form = {.body = MatchesAny(kRawReplies, action) ? Body::kAnything : Body::kDocument,
                    .is_aws = true,
                    .may_tag = MatchesAny(kConfigurationReads, action)};
  if (action == "s3:GetObject") form.body = Body::kStoredFile;
  if (action == "s3:SelectObjectContent") form.body = Body::kEventStream;
  // The gateway writes this reply itself, with placeholders that the script needs.
  if (action == "sts:AssumeRole") form.body = Body::kNoSecrets;
  const auto schema =
      std::ranges::find_if(kSchemas, [&](const auto& one) { return Matches(one.first, action); });
  if (schema != kSchemas.end()) form.fields = schema->second;
  return form;
}

// The other subresources are logs, and whatever a proxy leads to.
bool ReturnsObjects(const KubernetesCall& call) {
  return !call.resource().empty() && call.subresource() != "log" && call.subresource() != "proxy";
}

ReplyForm FormOfKubernetes(const KubernetesCall& call, absl::string_view path) {
  if (call.subresource() == "log") return {.body = Body::kLog};
  if (absl::StartsWith(path, "/openapi/")) return {.body = Body::kNoSecrets};
  if (!ReturnsObjects(call)) return {};
  ReplyForm form = {.body = Body::kDocument};
  form.may_tag = call.verb() == "get" || call.verb() == "list" || call.verb() == "watch";
  if (call.group().empty() && call.resource() == "configmaps") form.fields = kConfigMaps;
  if (call.group().empty() && call.resource() == "secrets") form.fields = kSecrets;
  return form;
}

// The NAME of ".../label/NAME/values" or ".../detected_field/NAME/values", or empty.
std::string ListedLabel(absl::string_view path) {
  if (!absl::ConsumeSuffix(&path, "/values") || !absl::StrContains(path, "/api/v1/")) return "";
  return std::string(path.substr(path.rfind('/') + 1));
}

// Kubernetes replies in protobuf on request. So do Loki and Mimir, however they are reached.
bool MayAnswerInProtobuf(const Intent& intent) {
  const std::string& path = intent.path();
  if (intent.has_kubernetes() && ReturnsObjects(intent.kubernetes())) return true;
  return !intent.has_aws() &&
         (absl::StrContains(path, "/loki/api/v1/") || absl::StrContains(path, "/api/v1/query"));
}

}  // namespace

ReplyForm FormOfReply(const Intent& intent) {
  if (intent.has_aws()) return FormOfAws(intent.aws());
  ReplyForm form =
      intent.has_kubernetes() ? FormOfKubernetes(intent.kubernetes(), intent.path()) : ReplyForm();
  form.label = ListedLabel(intent.path());
  return form;
}

void AskForReadableReply(const Intent& intent, Headers& headers) {
  headers.Set("accept-encoding", "identity");
  if (!MayAnswerInProtobuf(intent)) return;
  // A Table is JSON with parameters. Clients that prefer protobuf take JSON too.
  std::vector<absl::string_view> types = absl::StrSplit(headers.Get("accept"), ',');
  std::erase_if(types, [](absl::string_view type) {
    return absl::StripAsciiWhitespace(type.substr(0, type.find(';'))) != "application/json";
  });
  const std::string accepted = types.empty() ? "application/json" : absl::StrJoin(types, ",");
  headers.Set("accept", absl::StripAsciiWhitespace(accepted));
}

}  // namespace sandy::gateway
