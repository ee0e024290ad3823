// What the gateway itself says to a sandbox: screened errors, refusals and metadata.

#include <random>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "gateway/aws/errors.h"
#include "gateway/aws/identities.h"
#include "gateway/aws/imds.h"

namespace sandy::gateway::replies_test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string RandomText(std::mt19937& random, size_t bytes) {
  std::string raw(bytes, '\0');
  for (char& c : raw) c = static_cast<char>(random());
  return absl::Base64Escape(raw);
}

Keys RealLookingKeys() {
  std::mt19937 random(5);
  return {"ASIAQ7ZK3M2XW5RT6YHB", RandomText(random, 30), RandomText(random, 600)};
}

SecretScanner ScannerFor(const Keys& keys) {
  return RealKeys(keys, absl::InfiniteFuture()).scanner;
}

// `text` in each way that a reply might quote it.
std::vector<std::string> Quotations(const std::string& text) {
  std::vector<std::string> forms(6);
  for (const char c : text) {
    absl::StrAppendFormat(&forms[0], "%02X ", c);
    absl::StrAppendFormat(&forms[1], "\\u%04x", c);
    absl::StrAppendFormat(&forms[2], "&#%d;", c);
    absl::StrAppendFormat(&forms[3], "&amp;#x%x;", c);
    absl::StrAppendFormat(&forms[4], "%%25%02x", c);
    absl::StrAppendFormat(&forms[5], "%c\n", c);
  }
  forms.insert(forms.end(), {text, PercentEncode(text), absl::AsciiStrToLower(text)});
  for (const char* before : {"", "a", "ab"})
    forms.push_back(absl::Base64Escape(before + text + "z"));
  return forms;
}

TEST(SecretScanner, FindsEachCredentialInEveryQuotation) {
  const Keys keys = RealLookingKeys();
  const SecretScanner scanner = ScannerFor(keys);
  for (const std::string& secret :
       {keys.access_key_id, keys.secret_access_key, keys.session_token}) {
    for (const std::string& form : Quotations(secret)) {
      EXPECT_TRUE(scanner.Reveals("<Echo>" + form + "</Echo>")) << form;
    }
  }
}

TEST(SecretScanner, FindsPiecesOfTheTokenAndNotOtherText) {
  const Keys keys = RealLookingKeys();
  const SecretScanner scanner = ScannerFor(keys);
  std::mt19937 random(6);
  for (int round = 0; round < 100; ++round) {
    const std::string piece = keys.session_token.substr(random() % 760, 32);
    for (const std::string& form : Quotations(piece)) ASSERT_TRUE(scanner.Reveals(form)) << form;
    for (const std::string& form : Quotations(RandomText(random, 24))) {
      ASSERT_FALSE(scanner.Reveals(form)) << form;
    }
  }
}

TEST(SecretScanner, WithholdsARevealingErrorButKeepsItsStatusAndCode) {
  const Keys keys = RealLookingKeys();
  const Response safe = SafeError(
      ScannerFor(keys), Protocol::kS3,
      {400, {}, "<Error><Code>ExpiredToken</Code><Token-0>" + keys.session_token + "</Token-0>"});
  EXPECT_EQ(safe.status, 400);
  EXPECT_EQ(ErrorCode(safe), "ExpiredToken");
  EXPECT_THAT(safe.body, HasSubstr("withheld"));
  EXPECT_THAT(safe.body, Not(HasSubstr(keys.session_token.substr(0, 8))));
}

TEST(SecretScanner, TheCodeAndTheHeadersCannotCarryACredential) {
  const Keys keys = RealLookingKeys();
  const SecretScanner scanner = ScannerFor(keys);
  const Response coded = {403, {}, "<Code>" + keys.access_key_id + "</Code>"};
  EXPECT_EQ(ErrorCode(SafeError(scanner, Protocol::kQuery, coded)), "ErrorWithheld");
  const Headers headers = scanner.SafeHeaders({{"echo", keys.session_token}, {"etag", "1"}});
  EXPECT_FALSE(headers.Has("echo"));
  EXPECT_TRUE(headers.Has("etag"));
}

TEST(SecretScanner, PassesAnInnocentErrorUnlessItIsCompressed) {
  const SecretScanner scanner = ScannerFor(RealLookingKeys());
  Response error = {404, {}, R"({"__type": "a.b#NoSuchThing", "message": "gone"})"};
  EXPECT_EQ(SafeError(scanner, Protocol::kJson, error).body, error.body);
  error.headers = {{"content-encoding", "identity"}, {"content-encoding", "gzip"}};
  const Response safe = SafeError(scanner, Protocol::kJson, error);
  EXPECT_THAT(safe.body, HasSubstr("NoSuchThing; Sandy withheld"));
  EXPECT_FALSE(safe.headers.Has("content-encoding"));
}

TEST(StreamSecretScanner, PassesNoPartOfASecretWhereverTheBodyIsCut) {
  std::mt19937 random(7);
  for (const std::string& secret :
       {RandomText(random, 30), std::string("p@ss: w0rd!"), std::string("x7!")}) {
    const SecretScanner scanner({secret});
    std::vector<std::string> forms = {secret, PercentEncode(secret)};
    if (secret.size() > 8)
      forms.insert(forms.end(), {absl::BytesToHexString(secret), Quotations(secret)[1],
                                 absl::Base64Escape(secret)});
    for (const std::string& form : forms) {
      const std::string before = std::string(1500, '.') + "\"";
      const std::string body = before + form + "\"}";
      for (size_t cut = before.size(); cut < body.size(); ++cut) {
        StreamSecretScanner stream(scanner);
        const std::optional<std::string> first = stream.Pass(body.substr(0, cut), false);
        if (!first) continue;
        ASSERT_EQ(*first, before) << form;
        ASSERT_FALSE(stream.Pass(body.substr(cut), true)) << form;
      }
    }
  }
}

TEST(StreamSecretScanner, PassesInnocentBytesUnchangedAndWholeLinesAtOnce) {
  std::mt19937 random(8);
  const SecretScanner scanner({RandomText(random, 30)});
  StreamSecretScanner stream(scanner);
  std::string sent;
  std::string passed;
  for (int round = 1; round <= 200; ++round) {
    const bool ends_line = round % 7 == 0;
    const std::string piece = RandomText(random, random() % 500) + (ends_line ? "\n" : "");
    sent += piece;
    passed += stream.Pass(piece, round == 200).value();
    ASSERT_LE(sent.size() - passed.size(), ends_line ? 0 : 1024);
  }
  EXPECT_EQ(passed, sent);
}

TEST(Errors, TextStaysTextInEveryShape) {
  const std::string message = "a \"b\" \\ <c> & é\r\nX: y";
  const std::string shown = "a \"b\" \\ <c> & é\\u000d\\u000aX: y";
  const Response json = RefusalResponse(Protocol::kJson, message);
  EXPECT_EQ(json.status, 403);
  EXPECT_EQ(nlohmann::json::parse(json.body)["message"], shown);
  EXPECT_EQ(json.headers.Get("x-amz-error-message"), "a \"b\" \\ <c> & ??\\u000d\\u000aX: y");
  EXPECT_EQ(nlohmann::json::from_cbor(RefusalResponse(Protocol::kCbor, message).body),
            nlohmann::json::parse(json.body));
  EXPECT_EQ(RefusalResponse(Protocol::kEc2, "<&>").body,
            "<Response><Errors><Error><Code>UnauthorizedOperation</Code>"
            "<Message>&lt;&amp;&gt;</Message></Error></Errors></Response>");
}

Response Ask(const Imds& imds, const char* method, const std::string& path,
             const Headers& headers) {
  return imds.Answer({.method = method, .target = "/latest/" + path, .headers = headers},
                     absl::UnixEpoch());
}

constexpr const char* kTtl = "x-aws-ec2-metadata-token-ttl-seconds";

Headers TokenOf(const Imds& imds) {
  return {{"x-aws-ec2-metadata-token", Ask(imds, "PUT", "api/token", {{kTtl, "60"}}).body}};
}

TEST(Imds, ServesThePlaceholderAndTheRegion) {
  const Imds imds("eu-west-1");
  const Headers token = TokenOf(imds);
  const std::string roles = "meta-data/iam/security-credentials/";
  const std::string role = Ask(imds, "GET", roles, token).body;
  const auto served = nlohmann::json::parse(Ask(imds, "GET", roles + role, token).body);
  EXPECT_EQ(served["AccessKeyId"], imds.placeholder().access_key_id);
  EXPECT_EQ(served["SecretAccessKey"], imds.placeholder().secret_access_key);
  EXPECT_EQ(served["Token"], imds.placeholder().session_token);
  EXPECT_EQ(Ask(imds, "GET", roles + "other", token).status, 404);
  EXPECT_EQ(Ask(imds, "GET", "meta-data/placement/availability-zone/", token).body, "eu-west-1a");
  const Response document = Ask(imds, "GET", "dynamic/instance-identity/document", token);
  EXPECT_EQ(nlohmann::json::parse(document.body)["region"], "eu-west-1");
}

TEST(Imds, NeedsItsOwnToken) {
  const Imds imds("eu-west-1");
  const Imds other("eu-west-1");
  EXPECT_NE(imds.placeholder().secret_access_key, other.placeholder().secret_access_key);
  const char* path = "meta-data/placement/region";
  EXPECT_EQ(Ask(imds, "GET", path, TokenOf(imds)).body, "eu-west-1");
  EXPECT_EQ(Ask(imds, "GET", path, TokenOf(other)).status, 401);
  EXPECT_EQ(Ask(imds, "GET", path, {}).status, 401);
  for (const Headers& headers : std::vector<Headers>{
           {}, {{kTtl, "0"}}, {{kTtl, "21601"}}, {{kTtl, "60"}, {"x-forwarded-for", "a"}}}) {
    EXPECT_EQ(Ask(imds, "PUT", "api/token", headers).status, 401);
  }
}

}  // namespace
}  // namespace sandy::gateway::replies_test
