#include "policy/load.h"

#include <sys/stat.h>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/scratch.h"

namespace sandy::policy::load_test {
namespace {

using testing::HasSubstr;

std::string Grant(const std::string& name) {
  return "grant { name: \"" + name + "\" users: \"" + std::to_string(name[0]) +
         "\" backends: NATIVE }";
}

TEST(LoadPolicy, ReadsPolicyDAfterTheMainFileInNameOrder) {
  const Scratch etc;
  etc.Write("policy.d/20-b.txtpb", Grant("third"));
  etc.Write("policy.d/10-a.txtpb", Grant("second"));
  etc.Write("policy.d/10-a.txtpb~", Grant("backup"));
  const Policy policy = LoadPolicy(etc.Write("policy.txtpb", Grant("first"))).value();
  std::vector<std::string> names;
  for (const v1::Grant& grant : policy.proto().grant()) names.push_back(grant.name());
  EXPECT_THAT(names, testing::ElementsAre("first", "second", "third"));
  EXPECT_THAT(policy.warnings(), testing::ElementsAre(HasSubstr("10-a.txtpb~: ignored")));
}

TEST(LoadPolicy, ResolvesNamesAndWarnsOfThoseThatItCannot) {
  const Scratch etc;
  const char* const text =
      R"(grant { name: "a" users: "root" users: "sandy-no-such-user" backends: NATIVE })";
  const Policy policy = LoadPolicy(etc.Write("policy.txtpb", text)).value();
  EXPECT_NE(policy.GrantFor(Caller(0, 0, std::nullopt, {})), nullptr);
  EXPECT_THAT(policy.warnings(),
              testing::ElementsAre(HasSubstr(R"("sandy-no-such-user" does not resolve)")));
}

TEST(LoadPolicy, RefusesEachPartThatOthersCanWrite) {
  const Scratch etc;
  const std::string main = etc.Write("policy.txtpb", Grant("first"));
  const std::string part = etc.Write("policy.d/a.txtpb", Grant("second"));
  for (const std::string& path : {main, part, etc / "policy.d"}) {
    ASSERT_EQ(chmod(path.c_str(), 0757), 0);
    EXPECT_THAT(Message(LoadPolicy(main).status()), HasSubstr("chmod go-w " + path));
    ASSERT_EQ(chmod(path.c_str(), 0755), 0);
  }
  EXPECT_TRUE(LoadPolicy(main).ok());
}

TEST(LoadPolicy, NamesTheFileAtFault) {
  const Scratch etc;
  EXPECT_THAT(Message(LoadPolicy(etc / "none").status()), HasSubstr("none: No such file"));
  const std::string part = etc.Write("policy.d/a.txtpb", "\n\ngrnt {}");
  EXPECT_THAT(Message(LoadPolicy(etc.Write("policy.txtpb", "")).status()), HasSubstr(part + ":3:"));
}

}  // namespace
}  // namespace sandy::policy::load_test
