#include "policy/granted_access.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "policy/parse.h"

namespace sandy::policy::granted_access_test {
namespace {

v1::GrantedAccess Describe(const std::string& fields) {
  PolicyParser parser;
  EXPECT_EQ(parser.Add("p.txtpb", "grant { name: 'g' users: 'colleague' " + fields + " }"),
            absl::OkStatus());
  return DescribeAccess(std::move(parser).Finish().proto().grant(0));
}

TEST(GrantedAccess, MayWriteUnlessEverythingIsKnownToBeARead) {
  for (const char* fields : {"", "aws { access: READ_ONLY deny_actions: 's3:*' }",
                             "kubernetes { server: 'https://k.test' access: READ_ONLY }",
                             "egress { host: 'a.test' }", "prometheus { url: 'http://p.test' }"}) {
    EXPECT_FALSE(Describe(fields).may_write()) << fields;
  }
  for (const char* fields :
       {"aws { access: FULL }", "aws { access: READ_ONLY allow_actions: 'ec2:Run*' }",
        "kubernetes { server: 'https://k.test' allow_actions: 'delete pods' }",
        "egress { host: 'a.test' methods: '*' }", "egress { host: 'a.test' opaque_tcp: true }",
        "mcp { tools: 'echo' }"}) {
    EXPECT_TRUE(Describe(fields).may_write()) << fields;
  }
}

TEST(GrantedAccess, NamesNoOtherUserAndNoSecretsFile) {
  const std::string text = Describe(R"(aws { credentials { name: 'prod' file: '/hidden/a' } }
      egress { host: 'a.test' connect_to: 'hidden.test:1' inject_header { name: 'X' file: '/hidden/b' } })")
                               .DebugString();
  EXPECT_THAT(text, testing::AllOf(testing::HasSubstr("prod"), testing::HasSubstr("a.test")));
  EXPECT_THAT(text, testing::Not(testing::ContainsRegex("hidden|colleague")));
}

}  // namespace
}  // namespace sandy::policy::granted_access_test
