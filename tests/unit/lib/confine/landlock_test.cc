#include "lib/confine/landlock.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <gtest/gtest.h>

#include "tests/support/scratch.h"

namespace sandy::spawn::landlock_test {
namespace {

// Landlock cannot be undone, so this is for a child process. Its exit code is what `act` gives.
template <typename Act>
void ExitWithErrorOf(const jail::JailSpec& spec, const Act& act) {
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || !RestrictFiles(spec).ok()) _exit(255);
  _exit(act() < 0 ? errno : 0);
}

TEST(LandlockDeathTest, AloneKeepsWritesToTheListedFoldersAndPlainFiles) {
  if (LandlockVersion() < 0) GTEST_SKIP() << "this kernel has no Landlock";
  const Scratch scratch;
  const std::string listed = scratch.Write("listed/file", "");
  const std::string other = scratch.Write("other/file", "");
  jail::JailSpec spec;
  spec.add_writable_paths((scratch / "listed").substr(1));
  const auto opening = [](const std::string& path, int flags) {
    return [path, flags] { return open(path.c_str(), flags); };
  };
  const auto linking = [&] { return symlink("file", (scratch / "listed/link").c_str()); };

  EXPECT_EXIT(ExitWithErrorOf(spec, opening(listed, O_WRONLY)), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(ExitWithErrorOf(spec, opening(other, O_RDONLY)), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(ExitWithErrorOf(spec, opening(other, O_WRONLY)), testing::ExitedWithCode(EACCES), "");
  EXPECT_EXIT(ExitWithErrorOf(spec, linking), testing::ExitedWithCode(EACCES), "");
  EXPECT_EQ(linking(), 0);
}

}  // namespace
}  // namespace sandy::spawn::landlock_test
