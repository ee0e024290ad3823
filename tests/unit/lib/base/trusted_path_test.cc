#include "lib/base/trusted_path.h"

#include <sys/stat.h>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/file.h"
#include "tests/support/scratch.h"

namespace sandy::trusted_path_test {
namespace {

using testing::HasSubstr;

class OpenTrustedTest : public testing::Test {
 protected:
  static std::string Refusal(const std::string& path) {
    const absl::Status status = OpenTrusted(path).status();
    return absl::IsPermissionDenied(status) ? Message(status) : "not refused";
  }

  Scratch scratch_;
  const std::string file_ = scratch_.Write("etc/policy", "text");
  const std::string folder_ = scratch_ / "etc";
};

TEST_F(OpenTrustedTest, OpensRootsFileUnderAStickyFolderAndThroughRootsLinks) {
  std::filesystem::create_symlink("../etc/./policy", scratch_ / "etc/link");
  EXPECT_EQ(ReadAll(OpenTrusted(scratch_ / "etc/link").value().get(), 10).value(), "text");
}

TEST_F(OpenTrustedTest, RefusesWhatOthersCanWrite) {
  for (const mode_t mode : {0664, 0646}) {
    ASSERT_EQ(chmod(file_.c_str(), mode), 0);
    EXPECT_THAT(Refusal(file_), HasSubstr("chmod go-w " + file_));
  }
  ASSERT_EQ(chmod(file_.c_str(), 0644), 0);
  ASSERT_EQ(chmod(folder_.c_str(), 0777), 0);
  EXPECT_THAT(Refusal(file_), HasSubstr(folder_ + " is writable"));
  ASSERT_EQ(chmod(folder_.c_str(), 01777), 0);
  EXPECT_TRUE(OpenTrusted(file_).ok());
  EXPECT_THAT(Refusal(folder_), HasSubstr("is writable"));
}

TEST_F(OpenTrustedTest, RefusesWhatOthersOwnAnywhereOnThePath) {
  const std::string link = scratch_ / "link";
  std::filesystem::create_symlink(file_, link);
  for (const std::string& path : {file_, folder_, link}) {
    ASSERT_EQ(lchown(path.c_str(), 21001, 0), 0);
    EXPECT_THAT(Refusal(link), HasSubstr(path + " belongs to uid 21001"));
    ASSERT_EQ(lchown(path.c_str(), 0, 0), 0);
  }
  EXPECT_TRUE(OpenTrusted(link).ok());
}

TEST_F(OpenTrustedTest, MakesNothingInAFolderThatItDoesNotTrust) {
  EXPECT_TRUE(OpenTrusted(scratch_ / "a/b", 0700).ok());
  ASSERT_EQ(chown(folder_.c_str(), 21001, 0), 0);
  EXPECT_FALSE(OpenTrusted(scratch_ / "etc/state", 0700).ok());
  EXPECT_FALSE(std::filesystem::exists(scratch_ / "etc/state"));
}

}  // namespace
}  // namespace sandy::trusted_path_test
