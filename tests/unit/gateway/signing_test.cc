#include <random>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "gateway/aws/inspected_call.h"
#include "gateway/http/http1.h"
#include "tests/unit/gateway/sdk_requests.h"
#include "tests/unit/gateway/support.h"

namespace sandy::gateway::signing_test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

const char* const kEc2Request = kSdkRequests[0].text;
const char* const kUploadRequest = kSdkRequests[5].text;

std::string Refusal(const Request& request, const Keys& keys = FixtureKeys()) {
  return Message(InspectCall(EndpointOf(request), request, keys).authorization.status());
}

std::string RefusalAfter(const char* text, absl::string_view from, absl::string_view to) {
  return Refusal(RequestFrom(absl::StrReplaceAll(text, {{from, to}})));
}

TEST(Signing, VerifiesAndNamesWhatTheSdkSigned) {
  for (const auto& [action, text] : kSdkRequests) {
    const Request request = RequestFrom(text);
    const Endpoint endpoint = EndpointOf(request);
    const InspectedCall call = InspectCall(endpoint, request, FixtureKeys());
    EXPECT_EQ(call.authorization.status(), absl::OkStatus()) << action;
    EXPECT_EQ(endpoint.api().service + ":" + call.operation, action);
    EXPECT_EQ(call.region, "eu-west-1");
  }
}

TEST(Signing, HostIsSignedUpstreamWhereTheClientSignedAuthority) {
  Request request = RequestFrom(absl::StrReplaceAll(
      kEc2Request, {{"SignedHeaders=", "SignedHeaders=:authority;"}, {";host;", ";"}}));
  const Authorization claim = ParseAuthorization(request).value();
  ASSERT_THAT(claim.signed_headers, Not(::testing::Contains("host")));
  Resign(request, claim, false, FixtureKeys(), absl::UnixEpoch());
  EXPECT_EQ(Refusal(request), "");
  EXPECT_THAT(std::string(request.headers.Get("authorization")), HasSubstr(";host;"));
}

TEST(Signing, SigningThereAndBackGivesTheSdksOwnSignature) {
  const Keys other = {"AKIAOTHER", "other-secret", ""};
  for (const auto& [action, text] : kSdkRequests) {
    Request request = RequestFrom(text);
    const std::string by_sdk(request.headers.Get("authorization"));
    const bool raw = EndpointOf(request).api().signs_raw_path;

    Resign(request, ParseAuthorization(request).value(), raw, other,
           FixtureTime() + absl::Hours(48));
    EXPECT_EQ(Refusal(request, other), "") << action;
    EXPECT_THAT(FormatRequestHead(request), HasSubstr("Credential=AKIAOTHER/20260104/"));
    EXPECT_THAT(FormatRequestHead(request), Not(HasSubstr("token")));

    Resign(request, ParseAuthorization(request).value(), raw, FixtureKeys(), FixtureTime());
    EXPECT_EQ(request.headers.Get("authorization"), by_sdk) << action;
  }
}

TEST(Signing, TheKeyIdAloneIsNotEnough) {
  Keys keys = FixtureKeys();
  keys.secret_access_key += "x";
  EXPECT_THAT(Refusal(RequestFrom(kEc2Request), keys), HasSubstr("signature does not match"));
}

TEST(Signing, SaysWhyItRefuses) {
  const auto refusal = std::bind_front(RefusalAfter, kEc2Request);
  EXPECT_THAT(refusal("authorization:", "other:"), HasSubstr("unsigned"));
  EXPECT_THAT(refusal("ASIAFIXTURE", "ASIAANOTHER"), HasSubstr("not this run's"));
  EXPECT_THAT(refusal("HMAC-SHA256", "ECDSA-P256-SHA256"), HasSubstr("SigV4a"));
  EXPECT_THAT(refusal("AWS4-HMAC-SHA256", "Bearer"), HasSubstr("only SigV4"));
  EXPECT_THAT(refusal("POST /", "POST /?X-Amz-Signature=0"), HasSubstr("presigned"));
  EXPECT_THAT(refusal(";host;", ";"), HasSubstr("not well-formed"));
  EXPECT_THAT(refusal(";host;", ";host;host;"), HasSubstr("not well-formed"));
  EXPECT_THAT(refusal("/ec2/", "/iam/"), HasSubstr("signed for the service \"iam\""));
  EXPECT_THAT(refusal("ec2.eu-west-1", "ec2.us-east-1"), HasSubstr("region \"eu-west-1\""));
  EXPECT_THAT(refusal("=DescribeInstances", "=TerminateInstances"), HasSubstr("hash of the body"));
  EXPECT_THAT(RefusalAfter(kUploadRequest, "UNSIGNED-PAYLOAD", "AWS4-HMAC-SHA256-PAYLOAD"),
              HasSubstr("sign each chunk"));
}

TEST(Signing, AValidSignatureDoesNotExcuseAmbiguity) {
  Request request = RequestFrom(kEc2Request);
  request.query.push_back({"Action", "TerminateInstances"});
  Resign(request, ParseAuthorization(request).value(), false, FixtureKeys(), FixtureTime());
  EXPECT_THAT(Refusal(request), HasSubstr("more than one operation"));
}

TEST(Signing, OnlyS3BodiesStream) {
  for (const auto& [action, text] : kSdkRequests) {
    const Request request = RequestFrom(text);
    EXPECT_EQ(BodyStreams(EndpointOf(request), request), std::string(action).starts_with("s3:"));
  }
}

TEST(Signing, AnyChangeToASignedPartIsRefused) {
  std::mt19937 random(4);
  for (int round = 0; round < 2000; ++round) {
    Request request = RequestFrom(kSdkRequests[random() % kSdkRequests.size()].text);
    const Endpoint endpoint = EndpointOf(request);
    const std::vector<std::string> names = ParseAuthorization(request).value().signed_headers;
    const std::string& name = names[random() % names.size()];
    std::string value(request.headers.Get(name));
    std::vector<std::string*> parts = {&request.path, &value};
    if (!request.body.empty()) parts.push_back(&request.body);
    for (Parameter& given : request.query) parts.insert(parts.end(), {&given.key, &given.value});

    std::string& part = *parts[random() % parts.size()];
    part.insert(1 + random() % part.size(), 1, static_cast<char>('a' + random() % 26));
    request.headers.Set(name, value);
    ASSERT_FALSE(InspectCall(endpoint, request, FixtureKeys()).authorization.ok()) << part;
  }
}

}  // namespace
}  // namespace sandy::gateway::signing_test
