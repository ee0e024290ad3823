#include "sandyd/store/script_cache.h"

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/limits.h"
#include "sandyd/store/store.h"
#include "tests/support/scratch.h"

namespace sandy::script_cache_test {
namespace {

using testing::HasSubstr;

CacheName Name(const std::string& given) { return CacheName::Parse(given).value(); }

TEST(CacheName, IsWordsWithHyphens) {
  EXPECT_EQ(Name("List Pods!").str(), "list-pods.ts");
  EXPECT_EQ(Name("list-pods.ts").str(), "list-pods.ts");
  EXPECT_EQ(Name("../../etc/passwd").str(), "etc-passwd.ts");
  EXPECT_EQ(Name("größe").str(), "größe.ts");
  for (const std::string& bad :
       std::vector<std::string>{"", "---", ".ts", "a\x1b[2J", "\xff", std::string(129, 'a')}) {
    EXPECT_THAT(Message(CacheName::Parse(bad).status()), HasSubstr("invalid scriptName")) << bad;
  }
}

class ScriptCacheTest : public testing::Test {
 protected:
  Scratch folder_;
  std::unique_ptr<Store> store_ = Store::Open(folder_ / "db").value();
  ScriptCache& cache_ = store_->scripts();
};

TEST_F(ScriptCacheTest, FindsOnlyTheOwnersScriptAndOnlyByItsExactName) {
  const std::string code("a\0'; --\xc3\xa9", 9);
  ASSERT_TRUE(cache_.Save(1, Name("List Pods"), "old", "").ok());
  ASSERT_TRUE(cache_.Save(1, Name("List Pods"), code, "").ok());
  for (const char* name : {"list-pods", "list-pods.ts", "List Pods"}) {
    EXPECT_EQ(cache_.Find(1, name).value().code(), code);
    EXPECT_TRUE(absl::IsNotFound(cache_.Find(2, name).status()));
  }
  for (const char* name : {"list", "list-pod", "list-pod%", "LIST-PODS"}) {
    EXPECT_TRUE(absl::IsNotFound(cache_.Find(1, name).status())) << name;
  }
}

TEST_F(ScriptCacheTest, AFullCacheTakesOnlyReplacementsAndLosesNothing) {
  for (int i = 0; i < ScriptCache::kMaxScriptsPerUser; ++i) {
    ASSERT_TRUE(cache_.Save(1, Name(absl::StrCat("s", i)), "x", "").ok());
  }
  EXPECT_TRUE(absl::IsResourceExhausted(cache_.Save(1, Name("more"), "x", "").status()));
  EXPECT_TRUE(cache_.Save(1, Name("s0"), "y", "").ok());
  EXPECT_EQ(std::ssize(cache_.List(1, 0).value()), ScriptCache::kMaxScriptsPerUser);

  const std::string big(1 * kMiB, 'x');
  for (int i = 0; i < ScriptCache::kMaxMibPerUser; ++i) {
    ASSERT_TRUE(cache_.Save(2, Name(absl::StrCat("s", i)), big, "").ok());
  }
  EXPECT_TRUE(absl::IsResourceExhausted(cache_.CheckRoom(2, Name("more"), 1)));
  EXPECT_TRUE(cache_.CheckRoom(2, Name("s0"), big.size()).ok());
}

}  // namespace
}  // namespace sandy::script_cache_test
