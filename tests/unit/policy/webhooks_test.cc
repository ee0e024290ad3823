#include "policy/webhooks.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "policy/parse.h"

namespace sandy::policy::webhooks_test {
namespace {

using testing::HasSubstr;

std::string ErrorOf(const std::string& webhook) {
  return Message(PolicyParser().Add(
      "p", "grant { name: 'g' users: '1' approvers { users: '2'\nwebhook { " + webhook + " } } }"));
}

TEST(Webhooks, AreEncryptedOrLocalOrGoWhereThePolicySays) {
  for (const char* webhook :
       {"url: 'https://hooks.test'", "url: 'https://hooks.test:8443/a%2Fb?c=d&e=f' format: SLACK",
        "url: 'http://127.0.0.1:9/a'", "url: 'http://localhost/a'", "url: 'http://[::1]:9/a'",
        "url: 'http://hooks.test/a' connect_to: '10.0.0.1:80'", "url_file: '/etc/sandy/hook'"}) {
    EXPECT_EQ(ErrorOf(webhook), "") << webhook;
  }
}

TEST(Webhooks, AnErrorSaysWhatIsWrongAndNeverQuotesTheUrlsPath) {
  for (const auto& [webhook, error] : std::vector<std::pair<std::string, std::string>>{
           {"", "webhook.url: give either"},
           {"url: 'https://hooks.test/hidden' url_file: '/a'", "give either"},
           {"url: 'http://hooks.test/hidden'", "would be sent in the clear"},
           {"url: 'http://127.0.0.1.test/hidden'", "would be sent in the clear"},
           {"url: 'https://me:hidden@hooks.test/'", "no user name"},
           {"url: 'https://hooks.test/hidden\\r\\nX: y'", "must be https://"},
           {"url: 'https://hooks.test/a#hidden'", "must be https://"},
           {"url: 'hooks.test/hidden'", "must be https://"},
           {"url_file: 'hook'", "url_file: must be an absolute path"},
           {"url_file: '/a' format: 9", "use JSON or SLACK"},
           {"url_file: '/a' connect_to: 'a.test'", "must be HOST:PORT"},
           {"url_file: '/a' private_cidrs: '10.0.0.1/8'", "is not a range"},
           {"url: \"https://hooks.test/hidden\" format: TEAMS", "p:2:"},
           {"url \"https://hooks.test?hidden\"", "p:2:"},
       }) {
    EXPECT_THAT(ErrorOf(webhook), testing::AllOf(HasSubstr(error), Not(HasSubstr("hidden"))));
  }
}

TEST(Webhooks, ThePathAndQueryAreSentAsTheyAreWritten) {
  EXPECT_EQ(WebhookUrl::Parse("https://a.test", {})->target, "/");
  EXPECT_EQ(WebhookUrl::Parse("https://a.test?b=%2f", {})->target, "/?b=%2f");
  EXPECT_EQ(WebhookUrl::Parse("https://a.test:1/b/?c=d/e", {})->target, "/b/?c=d/e");
}

}  // namespace
}  // namespace sandy::policy::webhooks_test
