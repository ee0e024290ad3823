#include "sandyd/output_copies/owner_change.h"

#include <filesystem>

#include <gtest/gtest.h>

#include "lib/base/file.h"
#include "lib/base/tree.h"
#include "tests/support/scratch.h"

namespace sandy::owner_change_test {
namespace {

constexpr uid_t kNewOwner = 21099;

class OwnerChangeTest : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "only root can give files away";
    std::filesystem::create_directories(scratch_ / "top/a/b");
    top_ = Open(scratch_ / "top", O_PATH).value();
  }

  void Touch(const std::string& path) const {
    ASSERT_TRUE(Open(scratch_ / path, O_CREAT | O_WRONLY, 0).ok());
  }

  uid_t OwnerOf(const std::string& path) const {
    struct stat info = {};
    EXPECT_EQ(lstat((scratch_ / path).c_str(), &info), 0) << path;
    return info.st_uid;
  }

  const Scratch scratch_;
  UniqueFd top_;
};

TEST_F(OwnerChangeTest, ChangesOnlyFoldersAndFilesOfOneName) {
  for (const char* path : {"outside", "top/a/b/file", "top/z"}) Touch(path);
  std::filesystem::create_symlink(scratch_ / "outside", scratch_ / "top/symlink");
  std::filesystem::create_symlink("..", scratch_ / "top/up");
  std::filesystem::create_hard_link(scratch_ / "outside", scratch_ / "top/link");
  ASSERT_EQ(mkfifo((scratch_ / "top/fifo").c_str(), 0600), 0);
  int files = 0;
  EXPECT_EQ(ChangeOwnerOfTree(top_.get(), kNewOwner, [&](auto&, auto&) { ++files; }),
            absl::OkStatus());
  EXPECT_EQ(files, 2);
  for (const char* path : {"top", "top/a", "top/a/b", "top/a/b/file", "top/z"}) {
    EXPECT_EQ(OwnerOf(path), kNewOwner) << path;
  }
  for (const char* path : {".", "outside", "top/symlink", "top/fifo"}) {
    EXPECT_EQ(OwnerOf(path), 0) << path;
  }
}

TEST_F(OwnerChangeTest, ReachesDeeperThanAPathCan) {
  UniqueFd deepest = Duplicate(top_.get()).value();
  for (int depth = 0; depth < PATH_MAX; ++depth) {
    deepest = MakeDirectories(deepest.get(), "d", 0700).value();
  }
  EXPECT_EQ(ChangeOwnerOfTree(top_.get(), kNewOwner, [](auto&, auto&) {}), absl::OkStatus());
  struct stat info = {};
  EXPECT_EQ(fstat(deepest.get(), &info), 0);
  EXPECT_EQ(info.st_uid, kNewOwner);
  deepest.Reset();
  EXPECT_EQ(EmptyFolder(top_.get()), absl::OkStatus());
}

TEST_F(OwnerChangeTest, StopsIfAFolderIsMovedSoThatItsParentIsAnother) {
  for (const char* path : {"top/a/b/file", "top/a/0", "0"}) Touch(path);
  const auto move_up = [this](auto&, auto&) {
    std::filesystem::rename(scratch_ / "top/a/b", scratch_ / "b");
  };
  EXPECT_TRUE(absl::IsAborted(ChangeOwnerOfTree(top_.get(), kNewOwner, move_up)));
  EXPECT_EQ(OwnerOf("0"), 0);
}

}  // namespace
}  // namespace sandy::owner_change_test
