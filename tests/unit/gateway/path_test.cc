#include "gateway/http/path.h"

#include <filesystem>
#include <random>

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include "gateway/http/uri.h"

namespace sandy::gateway::path_test {
namespace {

using ::testing::HasSubstr;

TEST(Path, HasOneSpelling) {
  for (const char* path :
       {"/", "/a/", "/a.b/..c/.d", "/a%20b/%C3%A9", "/a;v=1/b:c@d+e", "/100%25"}) {
    EXPECT_EQ(CanonicalizePath(path).value_or("refused"), path);
  }
  EXPECT_EQ(CanonicalizePath("/%61pi/a%2eb%3a%7e").value(), "/api/a.b%3A~");
}

TEST(Path, RefusesWhatCouldLeaveAPrefix) {
  for (const char* path : {"",
                           "a",
                           "/a/..",
                           "/a/./b",
                           "/a/%2e%2E/b",
                           "/a/.%252e/b",
                           "/a%2fb",
                           "/a%252Fb",
                           "/a%5cb",
                           "/a\\b",
                           "/a/..;/b",
                           "/a/..%3bx/b",
                           "/a/;x/b",
                           "/a//b",
                           "/a/..%20/b",
                           "/a/.%09./b",
                           "/a%00",
                           "/a/%c0%ae%c0%ae",
                           "/a/%EF%BC%8E%EF%BC%8E",
                           "/a/%25u002e",
                           "/a/%2525252525252e",
                           "/a%"}) {
    EXPECT_FALSE(CanonicalizePath(path).ok()) << path;
  }
}

TEST(Path, KeepsAnEncodedSlashOnlyBetweenPlainParts) {
  EXPECT_EQ(CanonicalizePath("/p/a%2fb%2F.c/d;v=1", EncodedSlashes::kKept).value(),
            "/p/a%2Fb%2F.c/d;v=1");
  for (const char* path : {"/p/..%2Fa", "/p/a%2F%2e%2e", "/p/%2Fa", "/p/a%2F", "/p/a%2F%2Fb",
                           "/p/a%252Fb", "/p/a%2Fb%5Cc", "/p/flush;%2Fa", "/p/flush%3F%2Fa"}) {
    EXPECT_FALSE(CanonicalizePath(path, EncodedSlashes::kKept).ok()) << path;
  }
}

TEST(Path, ALongOneIsRefusedAndNotCut) {
  EXPECT_TRUE(CanonicalizePath("/" + std::string(2047, 'a')).ok());
  EXPECT_THAT(Message(CanonicalizePath("/" + std::string(2048, 'a')).status()),
              HasSubstr("2048 bytes"));
}

// Where a careless server ends up, after decoding `decodings` times.
std::string Served(std::string path, int decodings) {
  for (int i = 0; i < decodings; ++i) path = PercentDecode(path).value_or(path);
  std::vector<std::string> segments = absl::StrSplit(path, absl::ByAnyChar("/\\"));
  for (std::string& segment : segments) {
    segment = absl::StrReplaceAll(segment.substr(0, segment.find(';')), {{" ", ""}});
  }
  return std::filesystem::path(absl::StrJoin(segments, "/")).lexically_normal();
}

TEST(Path, NoAcceptedPathLeavesItsPrefix) {
  const std::vector<std::string> atoms = {"/",   "/",   ".",   "..",  "a",  "%2e",
                                          "%2E", "%2f", "%5C", "%25", "2e", "2f",
                                          ";",   "%3b", "%20", "%32", "%61"};
  std::mt19937 random(9);
  int accepted = 0;
  int escapes = 0;
  for (int round = 0; round < 20000; ++round) {
    std::string path = "/api/";
    for (size_t count = random() % 7; count > 0; --count) path += atoms[random() % atoms.size()];
    const EncodedSlashes slashes =
        round % 2 == 0 ? EncodedSlashes::kKept : EncodedSlashes::kRefused;
    const absl::StatusOr<std::string> canonical = CanonicalizePath(path, slashes);
    if (!canonical.ok()) {
      escapes += absl::StartsWith(Served(path, 2), "/api/") ? 0 : 1;
      continue;
    }
    ++accepted;
    ASSERT_EQ(CanonicalizePath(*canonical, slashes), canonical) << path;
    ASSERT_EQ(PercentDecode(*canonical), PercentDecode(path)) << path;
    for (int decodings = 0; decodings <= 3; ++decodings) {
      ASSERT_TRUE(absl::StartsWith(Served(*canonical, decodings), "/api/")) << path;
    }
  }
  EXPECT_GT(accepted, 1000);
  EXPECT_GT(escapes, 100);
}

}  // namespace
}  // namespace sandy::gateway::path_test
