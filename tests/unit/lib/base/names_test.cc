#include "lib/base/names.h"

#include <array>
#include <filesystem>
#include <random>

#include <gtest/gtest.h>

namespace sandy::names_test {
namespace {

TEST(SessionName, IsHyphenatedLowerCaseWords) {
  for (const char* name : {"a-b", "happy-fox-trail", "inc4711-db2"}) {
    EXPECT_EQ(SessionName::Parse(name).value().str(), name);
  }
  for (const char* name :
       {"", "one", "a-", "-a", "a--b", "a-1", "A-b", "a-b/c", "../a-b", "a-b\n"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(SessionName::Parse(name).status())) << name;
  }
  EXPECT_TRUE(SessionName::Parse("a-" + std::string(62, 'b')).ok());
  EXPECT_FALSE(SessionName::Parse("a-" + std::string(63, 'b')).ok());
}

TEST(ScriptPath, KeepsOrdinaryNames) {
  for (const char* path : {"a.ts", "lib/deep/a b.ts", "größe.ts", "..a.ts", "50%#?.ts"}) {
    EXPECT_EQ(ScriptPath::Parse(path).value().str(), path);
  }
  EXPECT_EQ(ScriptPath::Parse("./a.ts").value().str(), "a.ts");
}

TEST(ScriptPath, WhateverItAcceptsIsNormalAndInsideItsFolder) {
  const std::array<std::string, 9> pieces = {"a",  "b.ts", "/",    "/",   ".",
                                             "..", "\\",   {'\0'}, "\xFF"};
  std::mt19937 random(7);
  int accepted = 0;
  for (int i = 0; i < 20'000; ++i) {
    std::string text;
    for (size_t n = random() % 7; n > 0; --n) text += pieces[random() % pieces.size()];
    const absl::StatusOr<ScriptPath> path = ScriptPath::Parse(text);
    if (!path.ok()) continue;
    ++accepted;
    const std::filesystem::path joined = std::filesystem::path("/scripts") / path->str().c_str();
    ASSERT_EQ(joined.lexically_normal().string(), "/scripts/" + path->str());
    ASSERT_TRUE(joined.has_filename());
  }
  EXPECT_GT(accepted, 1000);
}

TEST(Region, IsAnAwsRegion) {
  for (const char* name : {"us-west-2", "us-gov-east-1", "ap-southeast-12", "eusc-de-east-1"}) {
    EXPECT_TRUE(Region::Parse(name).ok()) << name;
  }
  for (const char* name :
       {"", "us-west", "us-2", "US-west-2", "us-west-2a", "us-west-2.evil.com"}) {
    EXPECT_FALSE(Region::Parse(name).ok()) << name;
  }
}

}  // namespace
}  // namespace sandy::names_test
