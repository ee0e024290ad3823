// The decisions of client/oauth. None of these sends anything; tests/e2e/servers-oauth.test.mjs
// does.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/oauth/challenge.h"
#include "client/oauth/discovery.h"
#include "client/oauth/flows.h"
#include "client/oauth/settings.h"
#include "client/oauth/store.h"
#include "lib/base/hosts.h"
#include "tests/support/scratch.h"

namespace sandy::oauth::oauth_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

// A URL, and what its name resolves to.
struct Place {
  std::string url;
  std::vector<std::string> addresses;

  std::vector<Address> Resolved() const {
    std::vector<Address> parsed;
    parsed.reserve(addresses.size());
    for (const std::string& text : addresses) parsed.push_back(ParseAddress(text).value());
    return parsed;
  }
};

TEST(Reach, AServerCanSendTheClientNoFurtherInThanItself) {
  const std::vector<Place> targets = {
      {"https://id.test", {"11.0.0.1"}},    {"https://id.test", {"11.0.0.1", "10.0.0.1"}},
      {"https://id.test", {"fd00::1"}},     {"https://id.test", {"127.0.0.1"}},
      {"https://[::1]", {"::1"}},           {"http://127.0.0.1:9", {"127.0.0.1"}},
      {"http://id.test", {"127.0.0.1"}},    {"http://id.test", {"11.0.0.1"}},
      {"https://id.test", {"169.254.1.1"}}, {"https://id.test", {"fe80::1"}},
      {"https://id.test", {"0.0.0.0"}},     {"https://id.test", {"::ffff:127.0.0.1"}}};
  const auto allowed_from = [&targets](const Place& server) {
    const Reach reach = ReachOf(Url::Parse(server.url).value(), server.Resolved());
    std::string marks;
    for (const Place& target : targets) {
      marks +=
          CheckReach(reach, Url::Parse(target.url).value(), target.Resolved()).ok() ? 'y' : '-';
    }
    return marks;
  };
  EXPECT_EQ(allowed_from({"https://mcp.test", {"11.0.0.2"}}), "y-----------");
  EXPECT_EQ(allowed_from({"https://mcp.test", {"127.0.0.1", "11.0.0.2"}}), "y-----------");
  EXPECT_EQ(allowed_from({"https://behind-a-proxy.test", {}}), "y-----------");
  EXPECT_EQ(allowed_from({"https://mcp.test", {"192.168.0.2"}}), "yyy---------");
  EXPECT_EQ(allowed_from({"https://localhost", {"127.0.0.1"}}), "yyyyy-------");
  EXPECT_EQ(allowed_from({"http://mcp.test", {"127.0.0.1"}}), "yyyyy-------");
  EXPECT_EQ(allowed_from({"http://localhost:8", {"127.0.0.1"}}), "yyyyyy------");
}

TEST(Urls, HaveOneReading) {
  EXPECT_EQ(Url::Parse("https://ID.test:443/a%2Fb?c=d#e")->Text(), "https://id.test/a%2Fb?c=d");
  EXPECT_EQ(Url::Parse("http://[::1]:8?a")->Text(), "http://[::1]:8?a");
  for (const char* url :
       {"", "id.test", "file:///a", "https://a@id.test", "https://a.test\\@id.test",
        "https://id.test/a b", "https://id.test/\x1b[2J", "https://id.test:0"}) {
    EXPECT_FALSE(Url::Parse(url).ok()) << url;
  }
}

TEST(Forms, KeepTheirTextAndRefuseARepeatedField) {
  const Form form = {{"a", "x y&z=+%é"}, {"b", "https://a.test/?"}};
  EXPECT_EQ(DecodeForm(EncodeForm(form)), form);
  EXPECT_EQ(DecodeForm("a=x+y"), (Form{{"a", "x y"}}));
  EXPECT_EQ(DecodeForm("code=1&state=2&code=3"), Form());
}

TEST(Challenges, GiveOnlyTheParametersOfBearer) {
  EXPECT_EQ(ParseBearerChallenge(
                R"( Basic realm="a, Bearer scope=no", Negotiate YQ==, bearer Error = "say \"x\", )"
                R"(y",scope=read,resource_metadata="https://a.test/m", DPoP algs="ES256",)"),
            (Form{{"error", "say \"x\", y"},
                  {"resource_metadata", "https://a.test/m"},
                  {"scope", "read"}}));
  for (const char* header : {"", "Bearer", "Basic realm=a", "=\"\\", ", ,\t"}) {
    EXPECT_EQ(ParseBearerChallenge(header), Form()) << header;
  }
}

TEST(Discovery, TriesThePlacesThatMcpListsInItsOrder) {
  EXPECT_THAT(MetadataUrlsOf(*Url::Parse("https://id.test/t1/")),
              ElementsAre("https://id.test/.well-known/oauth-authorization-server/t1",
                          "https://id.test/.well-known/openid-configuration/t1",
                          "https://id.test/t1/.well-known/openid-configuration"));
  EXPECT_THAT(MetadataUrlsOf(*Url::Parse("https://id.test/")),
              ElementsAre("https://id.test/.well-known/oauth-authorization-server",
                          "https://id.test/.well-known/openid-configuration"));
}

TEST(Discovery, AResourceMustHoldTheServer) {
  const Url server = Url::Parse("https://mcp.test/v1/mcp?team=a").value();
  for (const char* resource :
       {"https://mcp.test", "https://MCP.test:443/v1/", "https://mcp.test/v1/mcp"}) {
    EXPECT_TRUE(ResourceCovers(resource, server)) << resource;
  }
  for (const char* resource :
       {"", "https://bank.test/v1/mcp", "http://mcp.test", "https://mcp.test:8",
        "https://mcp.test/v", "https://mcp.test/v1/mcp/inner"}) {
    EXPECT_FALSE(ResourceCovers(resource, server)) << resource;
  }
}

TEST(Redirects, MustComeFromTheIssuerIfTheyNameOneOrShould) {
  const Provider silent = {.issuer = "https://id.test"};
  const Provider naming = {.issuer = "https://id.test", .sends_issuer = true};
  EXPECT_EQ(CodeIn({{"code", "c"}}, silent).value(), "c");
  EXPECT_EQ(CodeIn({{"code", "c"}, {"iss", "https://id.test"}}, naming).value(), "c");
  EXPECT_FALSE(CodeIn({{"code", "c"}}, naming).ok());
  EXPECT_FALSE(CodeIn({{"code", "c"}, {"iss", "https://id.test/"}}, silent).ok());
  EXPECT_THAT(Message(CodeIn({{"error", "call_us"}}, silent).status()), HasSubstr("call_us"));
  EXPECT_THAT(Message(CodeIn({{"error", "call_us"}}, naming).status()), Not(HasSubstr("call_us")));
}

TEST(Logins, AreBoundToTheirUrlAndSettings) {
  const std::string name = LoginName("https://a.test/mcp", {.scopes = {"a", "b"}});
  EXPECT_EQ(LoginName("https://a.test/mcp", {.scopes = {"b", "a"}}), name);
  EXPECT_NE(LoginName("https://a.test/mcp2", {.scopes = {"a", "b"}}), name);
  EXPECT_NE(LoginName("https://a.test/mcp", {.scopes = {"a"}}), name);
  EXPECT_NE(LoginName("https://a.test/mcp", {.secret_variable = "S", .scopes = {"a", "b"}}), name);
  EXPECT_NE(LoginName("https://a.test/mcp", {.token_url = "https://t", .scopes = {"a", "b"}}),
            name);
}

TEST(Logins, ThatWereStoredEarlierStillOpen) {
  Scratch scratch;
  const std::string folder = "home/.local/state/sandy/logins/";
  scratch.Write(folder + "f654cbad294eba2e9e30c42e42c86806-63cab8e921e413242a44bf4e8fdc999d.json",
                R"({"reach": "private", "id": "1", "issuer": "https://id.test", "clientId": "c",
                    "accessToken": "a", "refreshToken": "r", "expiresAtMs": 5})");
  scratch.Write(folder + "torn.json", R"({"reach": "pri)");
  const Store store({{"HOME", scratch / "home"}});
  const Login login = store.Load(LoginName("https://a.test/mcp", {})).value();
  EXPECT_EQ(login.reach, Reach::kPrivate);
  EXPECT_EQ(login.client_id + login.access_token + login.refresh_token, "car");
  EXPECT_EQ(login.expires_at_ms, 5);
  EXPECT_TRUE(absl::IsDataLoss(store.Load("torn").status()));
}

}  // namespace
}  // namespace sandy::oauth::oauth_test
