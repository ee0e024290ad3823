#include "policy/grant_credentials.h"

#include <set>

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "policy/grant_snapshot.h"
#include "policy/grant_uses.h"
#include "policy/parse.h"

namespace sandy::policy::grant_credentials_test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kGrant = R"(grant { name: 'g' users: '1'
  aws {
    credentials { name: 'pod' web_identity {
      role_arn: 'arn:aws:iam::111122223333:role/hidden/Pod' token_file: '/hidden/token' } }
    credentials { name: 'host' region: 'eu-west-1' instance_role { endpoint: 'http://hidden.test' }
      role_arn: 'arn:aws:iam::444455556666:role/hidden' external_id: 'hidden-id' }
    credentials { name: 'file' file: '/hidden/keys' }
    credentials { name: 'command' command: '/hidden/program' }
  }
  kubernetes { server: 'https://a.test' access: READ_ONLY
    credentials { name: 'a' kubeconfig: '/hidden/config' context: 'hidden' namespace: 'shop' } }
  kubernetes { server: 'https://b.test' credentials { name: 'b' service_account: '/hidden/pod' } }
  mcp { config: '/hidden/sandy.json' config_variable { name: 'KEY' file: '/hidden/key' } }
})";

struct Edit {
  std::string from;
  std::string to;
  std::string error;

  std::string Apply() const {
    EXPECT_THAT(kGrant, HasSubstr(from));
    return absl::StrReplaceAll(kGrant, {{from, to}});
  }
};

v1::Grant GrantIn(const std::string& text) {
  PolicyParser parser;
  EXPECT_EQ(parser.Add("p", text), absl::OkStatus());
  return std::move(parser).Finish().proto().grant(0);
}

TEST(GrantCredentials, AnErrorNamesTheFieldAndTheRemedy) {
  EXPECT_EQ(PolicyParser().Add("p", kGrant), absl::OkStatus());
  for (const Edit& edit : std::vector<Edit>{
           {"file: '/hidden/keys'", "", "give exactly one of"},
           {"name: 'file'", "name: 'file' instance_role {}", "give exactly one of"},
           {"name: 'file'", "name: 'pod'", "name: earlier credentials have the same name"},
           {"/hidden/token", "token", "web_identity.token_file: must be an absolute path"},
           {"role/hidden/Pod", "role/*", "web_identity.role_arn: must be one role's ARN"},
           {"role/hidden/Pod", "user/Pod", "must be one role's ARN"},
           {"444455556666", "4444", "credentials.role_arn: must be one role's ARN"},
           {"aws:iam::1111", "aws-cn:iam::1111", "give these credentials a `region`"},
           {"http://hidden.test", "hidden.test", "instance_role.endpoint: "},
           {"hidden-id", "a b", "external_id: must have from 2"},
           {"name: 'file'", "name: 'file' external_id: 'id'", "add role_arn"},
           {"https://a.test", "https://*.test", "server: cannot have a wildcard"},
           {"https://a.test", "http://a.test", "server: must be https"},
           {"https://b.test", "https://A.test:443", "matched by an earlier block"},
           {"aws {", "kubernetes { server: 'https://*.test' } aws {", "move this block before it"},
           {"name: 'b'", "name: 'a'", "name: earlier credentials have the same name"},
           {"name: 'b'", "", "name: must be a name for the context"},
           {"name: 'b'", "name: 'b' kubeconfig: '/c'", "give either a kubeconfig or"},
           {"service_account: '/hidden/pod'", "", "give either a kubeconfig or"},
           {"name: 'b'", "name: 'b' context: 'c'", "context: applies only to a kubeconfig"},
           {"/hidden/config", "config", "kubeconfig: must be an absolute path"},
           {"/hidden/pod", "pod", "service_account: must be an absolute path"},
           {"'shop'", "'a/b'", "namespace: must be a namespace's name"},
           {"/hidden/sandy.json", "/hidden", "config: must be the absolute path of a .json"},
           {"config: '/hidden/sandy.json'", "", "config_variable: is only for"},
           {"'KEY'", "'../KEY'", "name: must have only capitals"},
           {"'KEY'", "'Key'", "name: must have only capitals"},
           {"/hidden/key'", "key'", "file: must be an absolute path"},
           {"mcp {", "mcp { config_variable { name: 'KEY' file: '/k' }", "an earlier variable"},
       }) {
    EXPECT_THAT(Message(PolicyParser().Add("p", edit.Apply())), HasSubstr(edit.error)) << edit.to;
  }
}

TEST(GrantCredentials, AUserIsShownOnlyTheirNames) {
  v1::Grant grant = GrantIn(kGrant);
  HideCredentialSources(grant);
  EXPECT_THAT(grant.DebugString(), Not(HasSubstr("hidden")));
  EXPECT_EQ(grant.aws().credentials(1).region(), "eu-west-1");
  EXPECT_EQ(grant.kubernetes(1).credentials().name(), "b");
}

TEST(GrantCredentials, AddingOneKeepsAccessAndRemovingItDoesNot) {
  const v1::Grant whole = GrantIn(kGrant);
  for (const char* part :
       {"credentials { name: 'b' service_account: '/hidden/pod' }",
        "credentials { name: 'file' file: '/hidden/keys' }",
        "config_variable { name: 'KEY' file: '/hidden/key' }",
        "config: '/hidden/sandy.json' config_variable { name: 'KEY' file: '/hidden/key' }"}) {
    const v1::Grant less = GrantIn(Edit{part, ""}.Apply());
    EXPECT_TRUE(KeepsAccess(less, whole)) << part;
    EXPECT_FALSE(KeepsAccess(whole, less)) << part;
    EXPECT_TRUE(KeepsAccessBeyondUses(whole, less)) << part;
  }
}

TEST(GrantCredentials, AChangeConcernsOnlyWorkThatUsesThem) {
  const auto changes = [](const GrantUse& use, const Edit& edit) {
    const GrantUse::Terms before = use.terms_under(GrantIn(kGrant));
    const GrantUse::Terms after = use.terms_under(GrantIn(edit.Apply()));
    EXPECT_TRUE(before.decision.allowed);
    return !after.decision.allowed || after.route != before.route;
  };
  const Edit other_file = {"/hidden/config", "/other"};
  EXPECT_TRUE(changes(UseOfClusterCredentials("a"), other_file));
  EXPECT_TRUE(changes(UseOfClusterCredentials("a"), {"https://a.test", "https://c.test"}));
  EXPECT_TRUE(changes(UseOfClusterCredentials("a"), {"name: 'a'", "name: 'c'"}));
  EXPECT_FALSE(changes(UseOfClusterCredentials("b"), other_file));
  EXPECT_FALSE(
      changes(UseOfKubernetes("https://a.test", {.verb = "list", .resource = "pods"}), other_file));
  EXPECT_TRUE(changes(UseOfCredentials("host"), {"444455556666", "777788889999"}));
  EXPECT_FALSE(changes(UseOfCredentials("pod"), {"444455556666", "777788889999"}));
}

TEST(RoleSessionName, IsThePlainNameWhereThatCanMeanNobodyElse) {
  EXPECT_EQ(RoleSessionName(1000, "ada"), "ada");
  EXPECT_EQ(RoleSessionName(1000, "1000"), "1000");
  EXPECT_EQ(RoleSessionName(1000, "ada@example.com"), "ada@example.com");
  EXPECT_EQ(RoleSessionName(kFirstRemoteUid, "oidc:ada@example.com"), "ada@example.com=2013265920");
  EXPECT_EQ(RoleSessionName(kFirstRemoteUid, "oidc:Ada King"), "Ada-King=2013265920");
}

TEST(RoleSessionName, IsValidAndDiffersBetweenUsers) {
  const std::string longest(64, 'a');
  std::set<std::string> seen;
  uid_t next = 1000;
  for (const std::string& name : std::vector<std::string>{
           "1000", "1001", "01000", "ada", "ada@x", "ada=1000", "ada@x=1004", "a b", "a-b", "a/b",
           "a", "ada@x#5", "\u00e5da@x", longest, longest + "1@x", longest + "2@x"}) {
    const uid_t uid = next++;
    for (const std::string& session :
         {RoleSessionName(uid, name),
          RoleSessionName(kFirstRemoteUid + uid, kRemoteLabelPrefix + name)}) {
      EXPECT_THAT(session, testing::MatchesRegex("[A-Za-z0-9_+=,.@-]{2,64}"));
      EXPECT_TRUE(seen.insert(session).second) << session;
    }
  }
  // The uid 1001 has no account, and another's is named "1001".
  EXPECT_NE(RoleSessionName(1001, "1001"), RoleSessionName(7, "1001"));
}

}  // namespace
}  // namespace sandy::policy::grant_credentials_test
