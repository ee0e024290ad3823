#include "gateway/approvals/form.h"

#include <map>
#include <random>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "gateway/approvals/aws_form.h"
#include "lib/base/crypto.h"
#include "lib/masking/encoded.h"

namespace sandy::gateway {
namespace form_test {

using testing::HasSubstr;
using testing::Not;

ServerAddress TheServer() { return {.host = "api.example.com"}; }
std::string TheStandIn() { return std::string(kTokenStandIn); }
std::string TheUuid() { return "1b4e28ba-2fa1-41d2-883f-0016d3cca427"; }
std::string TheOtherUuid() { return "9c5b94b1-35ad-49bb-b118-8e8fc24abf80"; }
AwsOperation TheRunTask() { return {Protocol::kJson, "ecs", "RunTask"}; }
AwsOperation TheRunInstances() { return {Protocol::kEc2, "ec2", "RunInstances"}; }
AwsOperation ThePutObject() { return {Protocol::kS3, "s3", "PutObject"}; }

Request Post(std::string body, Headers headers = {}, Query query = {}) {
  return {"POST", "/", std::move(query), std::move(headers), std::move(body)};
}

// The form, or the refusal.
std::string OfAws(const AwsOperation& operation, Request request) {
  const absl::StatusOr<std::string> form = AwsForm(TheServer(), operation, request);
  return form.value_or("refused: " + Message(form.status()));
}

TEST(Form, LeavesOutWhatARetryChangesAndDoesNotSendIt) {
  Request request = Post("{}", {{"x-amz-target", "A.RunTask"},
                                {"authorization", "AWS4-HMAC-SHA256 ..."},
                                {"x-amz-date", "20260101T000000Z"},
                                {"x-amz-security-token", "placeholder"},
                                {"amz-sdk-invocation-id", TheUuid()},
                                {"x-amzn-trace-id", "Root=1"},
                                {"user-agent", "aws-cli/2"},
                                {"content-type", "text/plain"},
                                {"content-length", "2"}});
  EXPECT_EQ(
      AwsForm(TheServer(), TheRunTask(), request).value(),
      "POST https://api.example.com/\ncontent-type: text/plain\nx-amz-target: A.RunTask\n\n{}");
  EXPECT_EQ(request.headers.size(), 4);
  EXPECT_EQ(request.headers.Get("user-agent"), "sandy");
  EXPECT_EQ(request.headers.Get("accept-encoding"), "identity");
}

TEST(Form, HasAStandInForAGeneratedTokenInEachProtocolAndPlace) {
  const std::vector<std::pair<AwsOperation, Request>> cases = {
      {TheRunTask(), Post(R"({"count": 1, "clientToken": ")" + TheUuid() + "\"}")},
      {TheRunInstances(), Post("Action=RunInstances&ClientToken=" + TheUuid() + "&MinCount=1")},
      {TheRunInstances(), Post("", {}, {{"ClientToken", TheUuid()}})},
      {{Protocol::kQuery, "cloudformation", "UpdateStackSet"}, Post("OperationId=" + TheUuid())},
      {{Protocol::kCbor, "ses", "CreateTrafficPolicy"},
       Post("\xA1\x6B"
            "ClientToken\x78\x24" +
            TheUuid())},
      {{Protocol::kRestJson, "aps", "DeleteWorkspace"}, Post("", {}, {{"clientToken", TheUuid()}})},
      {{Protocol::kRestJson, "deadline", "UpdateTask"},
       Post("", {{"x-amz-client-token", TheUuid()}})},
      {{Protocol::kRestXml, "s3", "PutMultiRegionAccessPointPolicy"},
       Post("<R><ClientToken>" + TheUuid() + "</ClientToken></R>")},
  };
  for (auto [operation, request] : cases) {
    const std::string body = request.body;
    EXPECT_THAT(AwsForm(TheServer(), operation, request).value(),
                testing::AllOf(HasSubstr(TheStandIn()), Not(HasSubstr(TheUuid()))));
    EXPECT_EQ(request.body, body);
  }
}

TEST(Form, KeepsAValueThatMayMeanSomething) {
  const std::string quoted = "\"" + TheUuid() + "\"";
  const std::vector<std::pair<AwsOperation, std::string>> cases = {
      {{Protocol::kJson, "athena", "DeleteNamedQuery"}, R"({"NamedQueryId":)" + quoted + "}"},
      {{Protocol::kJson, "ecs", "UpdateService"}, R"({"clientToken":)" + quoted + "}"},
      {TheRunTask(), R"({"tags":{"clientToken":)" + quoted + "}}"},
      {TheRunTask(), R"({"clientToken":"x","clientToken":)" + quoted + "}"},
      {TheRunTask(), R"({"clientToken":)" + quoted + R"(,"group":)" + quoted + "}"},
      {TheRunTask(),
       R"({"clientToken":"\u0031)" + TheUuid().substr(1) + R"(","group":)" + quoted + "}"},
      {TheRunTask(), R"({"clientToken":")" + TheUuid() + "-2\"}"},
      {TheRunInstances(), "ClientToken=x&ClientToken=" + TheUuid()},
      {TheRunInstances(), "Tag.1.ClientToken=" + TheUuid()},
  };
  for (const auto& [operation, body] : cases)
    EXPECT_THAT(OfAws(operation, Post(body)), testing::EndsWith("\n\n" + body));
  EXPECT_THAT(OfAws(TheRunInstances(), Post("ClientToken=" + TheStandIn())), HasSubstr("refused"));
}

TEST(Form, IsTheSameHoweverAnUploadIsFramedOrSummed) {
  const std::string plain = OfAws(ThePutObject(), Post("123456789"));
  // The check values that define each CRC.
  const std::map<std::string, std::string> sums = {{"crc32", "cbf43926"},
                                                   {"crc32c", "e3069283"},
                                                   {"crc64nvme", "ae8b14860a799888"},
                                                   {"sha256", Sha256Hex("123456789")}};
  for (const auto& [name, hex] : sums) {
    const std::string header = "x-amz-checksum-" + name;
    const std::string sum = absl::Base64Escape(absl::HexStringToBytes(hex));
    Request chunked =
        Post(absl::StrCat("2\r\n12\r\n7\r\n3456789\r\n0\r\n", header, ":", sum, "\r\n\r\n"),
             {{"content-encoding", "aws-chunked"},
              {"x-amz-content-sha256", "STREAMING-UNSIGNED-PAYLOAD-TRAILER"},
              {"x-amz-decoded-content-length", "9"},
              {"x-amz-sdk-checksum-algorithm", name},
              {"x-amz-trailer", header}});
    EXPECT_EQ(AwsForm(TheServer(), ThePutObject(), chunked).value(), plain);
    EXPECT_EQ(chunked.body, "123456789");
    EXPECT_EQ(chunked.headers.Get(header), sum);
    EXPECT_EQ(chunked.headers.Get("x-amz-content-sha256"), Sha256Hex("123456789"));
    EXPECT_THAT(OfAws(ThePutObject(), Post("other", {{header, sum}})), HasSubstr(sum));
  }
  for (const char* body :
       {"", "5\r\nab\r\n0\r\n\r\n", "1;x=y\r\na\r\n0\r\n\r\n", "0\r\nx-amz-acl:a\r\n"}) {
    const Headers headers = {{"x-amz-content-sha256", "STREAMING-UNSIGNED-PAYLOAD-TRAILER"}};
    EXPECT_THAT(OfAws(ThePutObject(), Post(body, headers)), HasSubstr("malformed"));
  }
  std::string gzip;
  ASSERT_TRUE(absl::Base64Unescape(masking::Pack({"{}", /*was_gzipped=*/true}), &gzip));
  EXPECT_EQ(OfAws(TheRunTask(), Post(gzip, {{"content-encoding", "gzip"}})),
            OfAws(TheRunTask(), Post("{}")));
}

TEST(Form, HasAStandInOnlyForTheTimeOfARestartThatIsNow) {
  const auto form_at = [](absl::Time time) {
    Request request = {"PATCH", "/apis/apps/v1/namespaces/a/deployments/b"};
    request.body = absl::StrCat(
        R"({"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":")",
        absl::FormatTime(absl::RFC3339_sec, time, absl::UTCTimeZone()), R"("}}}}})");
    return KubernetesForm(TheServer(), request).value();
  };
  EXPECT_EQ(form_at(absl::Now()), form_at(absl::Now() - absl::Minutes(1)));
  EXPECT_THAT(form_at(absl::Now() - absl::Hours(1)), Not(HasSubstr(kTimeStandIn)));
}

// Makes requests from few parts, so that many nearly coincide.
class Generator {
 public:
  std::string Pick(const std::vector<std::string>& choices) {
    return choices[random_() % choices.size()];
  }

  std::string Value() {
    return Pick({TheUuid(), TheOtherUuid(), TheUuid(), TheOtherUuid(), TheStandIn(), "1",
                 "\\u0031" + TheUuid().substr(1)});
  }

  std::string Members(const std::function<std::string()>& member, const char* separator) {
    std::vector<std::string> members(random_() % 3);
    std::ranges::generate(members, member);
    return absl::StrJoin(members, separator);
  }

  std::string JsonBody() {
    const auto member = [this] {
      const std::string key = Pick({"clientToken", "ClientToken", "client\\u0054oken", "group"});
      return absl::StrReplaceAll(Pick({R"("K":"V")", R"("K":"V")", R"("tags":{"K":"V"})"}),
                                 {{"K", key}, {"V", Value()}});
    };
    return "{" + Members(member, ",") + "}";
  }

  std::string FormBody() {
    return Members([this] { return Pick({"ClientToken=", "A.ClientToken=", "B="}) + Value(); },
                   "&");
  }

  Request With(std::string body) {
    Request request = Post(std::move(body));
    request.path = Pick({"/", "/", "/%3Fa%3D1"});
    for (size_t count = random_() % 5; count > 2; --count)
      request.query.push_back({Pick({"a", "a=1&a", "a\n"}), Pick({"1", "1\nx-amz-a: 1"})});
    if (random_() % 3 == 0) request.headers.Add("x-amz-a", Pick({"1", "", "1 x-amz-b: 1"}));
    if (random_() % 3 == 0) request.headers.Add("x-amz-b", "1");
    request.headers.Add("user-agent", Pick({"one", "two"}));
    return request;
  }

 private:
  std::mt19937 random_{20261231};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test must repeat.
};

std::vector<std::string> HeadParts(const Request& sent) {
  std::vector<std::string> parts = {sent.method, sent.path, absl::StrCat(sent.query.size())};
  for (const auto& [key, value] : sent.query) parts.insert(parts.end(), {key, value});
  for (const auto& [name, value] : sent.headers) parts.insert(parts.end(), {name, value});
  return parts;
}

// What a server reads in a body, whichever of two equal keys it takes, less one random token.
std::vector<std::string> Meaning(Protocol protocol, const std::string& body) {
  std::vector<std::string> parts;
  if (protocol == Protocol::kEc2) parts = absl::StrSplit(body, '&');
  if (protocol == Protocol::kJson) {
    std::ignore = nlohmann::json::parse(body, [&](int depth, auto event, const auto& value) {
      if (event == nlohmann::json::parse_event_t::key)
        parts.push_back(absl::StrCat(depth, value.template get<std::string>(), "="));
      if (event == nlohmann::json::parse_event_t::value)
        parts.back() += value.template get<std::string>();
      return true;
    });
  }
  const std::string key = protocol == Protocol::kJson ? "1clientToken=" : "ClientToken=";
  const auto is_token = [&](const std::string& part) { return part.starts_with(key); };
  if (parts.empty()) return {body};
  if (std::ranges::count_if(parts, is_token) == 1) {
    std::string& token = *std::ranges::find_if(parts, is_token);
    if (token == key + TheUuid() || token == key + TheOtherUuid()) token = "a random token";
  }
  return parts;
}

TEST(Form, IsSharedOnlyByRequestsThatMeanTheSame) {
  Generator make;
  for (const AwsOperation& operation : {TheRunTask(), TheRunInstances(), ThePutObject()}) {
    const Protocol protocol = operation.protocol;
    std::map<std::string, Request> seen;
    int other_bodies = 0;
    for (int i = 0; i < 5000; ++i) {
      Request request = make.With(protocol == Protocol::kJson ? make.JsonBody()
                                  : protocol == Protocol::kEc2
                                      ? make.FormBody()
                                      : make.Pick({"", "\n", "x-amz-b: 1\n\n", "\nx-amz-b: 1\n"}));
      const absl::StatusOr<std::string> form = AwsForm(TheServer(), operation, request);
      if (!form.ok()) continue;
      const Request& first = seen.try_emplace(*form, request).first->second;
      ASSERT_EQ(HeadParts(first), HeadParts(request)) << *form;
      ASSERT_EQ(Meaning(protocol, first.body), Meaning(protocol, request.body)) << *form;
      other_bodies += first.body != request.body ? 1 : 0;
    }
    EXPECT_GT(seen.size(), 500);
    EXPECT_EQ(other_bodies > 0, protocol != Protocol::kS3);
  }
}

}  // namespace form_test
}  // namespace sandy::gateway
