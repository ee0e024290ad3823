#include "sandyd/pool/recent_packages.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

namespace sandy::recent_packages_test {
namespace {

// Each word is a run, oldest first, and each letter a package. "-" is a run that imports nothing.
std::string LikelyAfter(absl::string_view runs, size_t most = 8) {
  RecentPackages recent;
  for (const absl::string_view run : absl::StrSplit(runs, ' ')) {
    std::vector<std::string> imported = absl::StrSplit(run, "");
    std::erase(imported, "-");
    recent.NoteRun(imported);
  }
  return absl::StrJoin(recent.Likely(most), "");
}

TEST(RecentPackages, KeepsAllWhileTheUserMovesOn) {
  EXPECT_EQ(LikelyAfter("a b c d e a"), "aedcb");
  EXPECT_EQ(LikelyAfter("a b c d e a", 2), "ae");
  EXPECT_EQ(LikelyAfter("ab - - -"), "ab");
}

TEST(RecentPackages, DropsTheRestOnceImportsRepeat) {
  EXPECT_EQ(LikelyAfter("k s a a"), "a");
  EXPECT_EQ(LikelyAfter("k ab - ba"), "ba");
  EXPECT_EQ(LikelyAfter("k s a a b"), "ba");
}

TEST(RecentPackages, KeepsWhatTheUserHasComeBackToForAWhile) {
  EXPECT_EQ(LikelyAfter("k s k a a"), "ak");
  EXPECT_EQ(LikelyAfter("k k k a a"), "a");
  EXPECT_EQ(LikelyAfter("k s k a a a a a a a a a a"), "a");
}

}  // namespace
}  // namespace sandy::recent_packages_test
