#include "lib/base/tree.h"

#include <filesystem>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "tests/support/scratch.h"

namespace sandy::tree_test {
namespace {

using testing::HasSubstr;

Tree List(const Scratch& scratch) { return ListTree(Open(scratch.path(), O_PATH)->get(), kMiB); }

TEST(Tree, ListsNoMoreThanTheLimit) {
  const Scratch scratch;
  for (size_t i = 0; i < kMaxCopyEntries; ++i) scratch.Write(std::to_string(i), "");
  EXPECT_EQ(List(scratch).omission, "");
  scratch.Write("one more", "");
  const Tree tree = List(scratch);
  EXPECT_EQ(tree.entries.size(), kMaxCopyEntries);
  EXPECT_THAT(tree.omission, HasSubstr("over 10000 files"));
}

TEST(Tree, LeavesOutANameThatIsNotText) {
  const Scratch scratch;
  scratch.Write("\xff/a", "");
  scratch.Write("fine", "12");
  const Tree tree = List(scratch);
  EXPECT_THAT(tree.entries, testing::ElementsAre(testing::Key("fine")));
  EXPECT_THAT(tree.omission, HasSubstr("UTF-8"));
}

TEST(Tree, ADeepOneIsListedInPartAndRemovedWhole) {
  const Scratch scratch;
  UniqueFd folder = Open(scratch.path(), O_PATH).value();
  for (int depth = 0; depth < 5000; ++depth)
    folder = MakeDirectories(folder.get(), "d", 0700).value();
  EXPECT_EQ(List(scratch).entries.size(), kMaxCopyPathBytes / 2);
  ASSERT_TRUE(EmptyFolder(Open(scratch.path(), O_PATH)->get()).ok());
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
}

}  // namespace
}  // namespace sandy::tree_test
