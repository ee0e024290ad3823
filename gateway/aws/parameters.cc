#include "gateway/aws/parameters.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "gateway/limits.h"

namespace sandy::gateway {
namespace {

// The REST operations whose schemas make a blob or a string the whole body.
// clang-format off
constexpr auto kContentBodies = std::to_array<absl::string_view>({
    "apigateway:ImportApiKeys", "apigateway:ImportDocumentationParts", "apigateway:ImportRestApi",
    "apigateway:PutRestApi", "appconfig:CreateHostedConfigurationVersion",
    "backup-storage:NotifyObjectComplete", "backup-storage:PutChunk", "backup-storage:PutObject",
    "bedrock-agentcore:InvokeAgentRuntime", "bedrock:InvokeModel", "bedrock:InvokeModelWithResponseStream",
    "cloudsearch:UploadDocuments", "codeartifact:PublishPackageVersion",
    "codeguru-profiler:PostAgentProfile", "dataexchange:SendApiAsset", "datazone:PostLineageEvent",
    "ebs:PutSnapshotBlock", "glacier:UploadArchive", "glacier:UploadMultipartPart", "iot:Publish",
    "iot:SendDirectMessage", "iot:UpdateThingShadow", "iotwireless:UpdateResourcePosition", "lambda:Invoke",
    "lambda:InvokeAsync", "lambda:InvokeWithResponseStream", "lambda:SendDurableExecutionCallbackSuccess",
    "lex:PostContent", "lex:RecognizeUtterance", "lookoutvision:DetectAnomalies", "mediastore:PutObject",
    "mobilehub:CreateProject", "mobilehub:UpdateProject", "omics:UploadReadSetPart", "s3tables:PutRows",
    "sagemaker:InvokeEndpoint", "sagemaker:InvokeEndpointAsync",
    "sagemaker:InvokeEndpointWithResponseStream", "sagemaker:Sample", "sagemaker:SampleWithResponseStream",
    "tnb:PutSolFunctionPackageContent", "tnb:PutSolNetworkPackageContent",
    "tnb:ValidateSolFunctionPackageContent", "tnb:ValidateSolNetworkPackageContent",
});
// clang-format on

// Name prefixes of the S3 operations whose bodies can name another bucket, a queue or a key.
constexpr auto kS3Settings =
    std::to_array<absl::string_view>({"s3:PutBucket", "s3:CreateBucket", "s3:UpdateBucket",
                                      "s3:RestoreObject", "s3:UpdateObjectEncryption"});

void VisitNamed(absl::string_view name, absl::string_view value, const FieldVisitor& visit) {
  const std::array<std::string, 1> path = {FieldName(name)};
  visit({.path = path, .value = value});
}

// A key such as "Filter.1.Value.2" or "Tags.member.1.Key" spells out a path.
void VisitDotted(absl::string_view key, absl::string_view value, const FieldVisitor& visit) {
  std::vector<std::string> path;
  for (const absl::string_view part : absl::StrSplit(key, '.')) {
    if (part == "member" || std::ranges::all_of(part, absl::ascii_isdigit)) continue;
    if (path.size() == kMaxDocumentDepth) path.pop_back();
    path.push_back(FieldName(part));
  }
  visit({.path = path, .value = value});
}

// The catalogue has no names for a path's labels. Glacier puts the account first, and other
// services put it after a segment that says so.
void ReadPath(absl::string_view path, const FieldVisitor& visit) {
  bool holds_account = true;
  for (const absl::string_view segment : absl::StrSplit(path, '/', absl::SkipEmpty())) {
    VisitNamed(holds_account ? "account" : "label", PercentDecode(segment).value_or(""), visit);
    holds_account = segment == "account" || segment == "accounts";
  }
}

absl::Status ReadForm(absl::string_view form, const FieldVisitor& visit) {
  for (const absl::string_view member : absl::StrSplit(form, '&', absl::SkipEmpty())) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(member, absl::MaxSplits('=', 1));
    const std::optional<std::string> value =
        PercentDecode(absl::StrReplaceAll(parts.second, {{"+", " "}}));
    if (!value) return absl::InvalidArgumentError("it has a malformed escape");
    VisitDotted(parts.first, *value, visit);
  }
  return absl::OkStatus();
}

absl::Status ReadPlainBody(Protocol protocol, absl::string_view action, absl::string_view body,
                           const FieldVisitor& visit) {
  switch (protocol) {
    case Protocol::kQuery:
    case Protocol::kEc2:
      return ReadForm(body, visit);
    case Protocol::kJson:
    case Protocol::kRestJson:
      return ReadJson(body, visit);
    case Protocol::kCbor:
      return ReadCbor(body, visit);
    case Protocol::kRestXml:
    case Protocol::kS3:
      break;
  }
  return action == "s3:PutBucketPolicy" && protocol == Protocol::kS3 ? ReadJson(body, visit)
                                                                     : ReadXml(body, visit);
}

absl::Status ReadBody(Protocol protocol, absl::string_view action, const Request& request,
                      const FieldVisitor& visit) {
  const std::string type = absl::AsciiStrToLower(request.headers.Get("content-type"));
  const size_t charset = type.find("charset");
  if (charset != std::string::npos && type.substr(charset) != "charset=utf-8") {
    return absl::InvalidArgumentError("it is not in UTF-8");
  }
  if (!request.headers.Has("content-encoding")) {
    return ReadPlainBody(protocol, action, request.body, visit);
  }
  if (request.headers.Get("content-encoding") != "gzip") {
    return absl::InvalidArgumentError("it has a Content-Encoding other than gzip");
  }
  ASSIGN_OR_RETURN(const std::string plain, Gunzip(request.body, kMaxHeldRequestBytes));
  return ReadPlainBody(protocol, action, plain, visit);
}

}  // namespace

bool BodyHasParameters(Protocol protocol, absl::string_view action) {
  if (protocol != Protocol::kS3) return std::ranges::count(kContentBodies, action) == 0;
  return std::ranges::any_of(
      kS3Settings, [&](absl::string_view start) { return absl::StartsWith(action, start); });
}

absl::Status ReadParameters(Protocol protocol, absl::string_view action, const Request& request,
                            const FieldVisitor& visit) {
  for (const auto& [name, value] : request.headers) {
    if (absl::StartsWith(name, "x-amz") && !absl::StartsWith(name, "x-amz-meta-")) {
      VisitNamed(name, value, visit);
    }
  }
  if (protocol != Protocol::kS3) {
    ReadPath(request.path, visit);
    for (const auto& [key, value] : request.query) VisitDotted(key, value, visit);
  }
  if (request.body.empty() || !BodyHasParameters(protocol, action)) return absl::OkStatus();
  return Annotate(ReadBody(protocol, action, request, visit),
                  "Sandy must read the request's body to tell whose resources it names");
}

}  // namespace sandy::gateway
