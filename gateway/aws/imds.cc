#include "gateway/aws/imds.h"

#include <utility>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>

#include "gateway/aws/identities.h"
#include "lib/base/crypto.h"
#include "lib/base/time.h"

// All JSON here is made of constants, hex and a checked region name, so nothing needs escaping.

namespace sandy::gateway {
namespace {

constexpr absl::string_view kTtlHeader = "x-aws-ec2-metadata-token-ttl-seconds";
constexpr absl::string_view kTokenHeader = "x-aws-ec2-metadata-token";
constexpr absl::string_view kRole = "sandy";
constexpr int kMaxTtlSeconds = 21600;
// Only a hint for the SDK's cache: the placeholder works for exactly as long as its run.
constexpr absl::Duration kStatedLifetime = absl::Hours(6);

Response Text(absl::string_view text) {
  return {.status = 200, .headers = {{"content-type", "text/plain"}}, .body = std::string(text)};
}

Response Json(int status, std::string json) {
  return {
      .status = status, .headers = {{"content-type", "application/json"}}, .body = std::move(json)};
}

Response Error(int status, absl::string_view code, absl::string_view message) {
  return Json(status, absl::StrFormat(R"({"Error":{"Code":"%s","Message":"%s"}})", code, message));
}

}  // namespace

Imds::Imds(std::string region)
    : region_(std::move(region)), token_(RandomHex(24)), placeholder_(NewPlaceholder()) {}

Response Imds::Answer(const Head& request, absl::Time now) const {
  if (request.target == "/latest/api/token") return IssueToken(request);
  if (!request.headers.Has(kTokenHeader)) {
    return Error(401, "MissingToken", "get a token with PUT /latest/api/token");
  }
  if (request.headers.Get(kTokenHeader) != token_) {
    return Error(401, "InvalidToken", "the token is not this run's");
  }
  if (request.method != "GET") return Error(405, "MethodNotAllowed", "use GET");
  return Get(absl::StripSuffix(request.target, "/"), now);
}

Response Imds::IssueToken(const Head& request) const {
  if (request.method != "PUT") return Error(405, "MethodNotAllowed", "use PUT");
  if (request.headers.Has("x-forwarded-for")) {
    return Error(401, "InvalidHeader", "X-Forwarded-For is not allowed");
  }
  if (!request.headers.Has(kTtlHeader)) {
    return Error(401, "MissingTTL", absl::StrCat("send the header ", kTtlHeader));
  }
  int ttl = 0;
  if (!absl::SimpleAtoi(request.headers.Get(kTtlHeader), &ttl) || ttl < 1 || ttl > kMaxTtlSeconds) {
    return Error(401, "InvalidTTL", absl::StrCat("the TTL must be from 1 to ", kMaxTtlSeconds));
  }
  Response response = Text(token_);
  response.headers.Add(kTtlHeader, absl::StrCat(ttl));
  return response;
}

Response Imds::Get(absl::string_view path, absl::Time now) const {
  if (path == "/latest/meta-data/placement/region") return Text(region_);
  if (path == "/latest/meta-data/placement/availability-zone") return Text(region_ + "a");
  if (path == "/latest/dynamic/instance-identity/document") {
    return Json(200, absl::StrFormat(R"({"region":"%s","availabilityZone":"%sa",)"
                                     R"("instanceId":"i-0000000000000000","accountId":""})",
                                     region_, region_));
  }
  if (!absl::ConsumePrefix(&path, "/latest/meta-data/iam/security-credentials")) {
    return Error(404, "NotFound", "Sandy serves only credentials, placement and identity");
  }
  if (path.empty()) return Text(kRole);
  if (path != absl::StrCat("/", kRole)) {
    return Error(404, "InvalidRole", absl::StrCat("the only role is ", kRole));
  }
  return Json(200, absl::StrFormat(R"({"Code":"Success","LastUpdated":"%s","Type":"AWS-HMAC",)"
                                   R"("AccessKeyId":"%s","SecretAccessKey":"%s","Token":"%s",)"
                                   R"("Expiration":"%s"})",
                                   FormatTimestamp(now), placeholder_.access_key_id,
                                   placeholder_.secret_access_key, placeholder_.session_token,
                                   FormatTimestamp(now + kStatedLifetime)));
}

}  // namespace sandy::gateway
