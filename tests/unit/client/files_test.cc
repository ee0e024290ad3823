#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/workspace/session_folder.h"
#include "client/workspace/snapshot.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"

namespace sandy::client::files_test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::UnorderedElementsAre;

class Files : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = fs::canonical(fs::temp_directory_path()) / "sandy-files-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    root_ = pattern;
    folder_ = *SessionFolder::Create(root_ / "a-session");
    ASSERT_TRUE(folder_->OpenScripts().ok());
    scripts_ = folder_->scripts_path();
  }
  void TearDown() override { fs::remove_all(root_); }

  static void Put(const fs::path& path, const std::string& content) {
    fs::create_directories(path.parent_path());
    std::ofstream(path) << content;
  }
  static std::string Get(const fs::path& path) { return *ReadFile(path, kMiB); }

  absl::StatusOr<Snapshot> Snap(const std::string& script,
                                const std::optional<std::string>& content = std::nullopt) const {
    return SnapshotFolder(folder_->OpenScripts()->get(), *ScriptPath::Parse(script), content);
  }
  absl::Status Write(const std::string& script, const std::string& content) const {
    return folder_->WriteScript(*ScriptPath::Parse(script), content);
  }

  fs::path root_;
  fs::path scripts_;
  std::optional<SessionFolder> folder_;
};

TEST_F(Files, SnapshotHasEveryRegularFileAndGivenContentWins) {
  Put(scripts_ / "main.ts", "on disk");
  Put(scripts_ / "lib/deep/data.json", "{}");
  EXPECT_EQ(Snap("main.ts")->files.at("main.ts"), "on disk");

  const Snapshot snapshot = *Snap("main.ts", "given");
  EXPECT_THAT(snapshot.files, ElementsAre(Key("lib/deep/data.json"), Key("main.ts")));
  EXPECT_EQ(snapshot.files.at("main.ts"), "given");
  EXPECT_THAT(snapshot.warnings, IsEmpty());
}

TEST_F(Files, StrayEntriesAreLeftOutWithAWarningEach) {
  Put(scripts_ / "main.ts", "");
  Put(root_ / "outside/secret.ts", "secret");
  fs::create_symlink(root_ / "outside/secret.ts", scripts_ / "link.ts");
  fs::create_directory_symlink(root_ / "outside", scripts_ / "linked");
  Put(scripts_ / "fits.bin", std::string(kMaxScriptBytes, 'x'));
  Put(scripts_ / "huge.bin", std::string(kMaxScriptBytes + 1, 'x'));
  Put(scripts_ / "node_modules/x/index.js", "");
  Put(scripts_ / "bad\nname.ts", "");
  ASSERT_EQ(mkfifo((scripts_ / "pipe.ts").c_str(), 0600), 0);

  const Snapshot snapshot = *Snap("main.ts");
  EXPECT_THAT(snapshot.files, ElementsAre(Key("fits.bin"), Key("main.ts")));
  EXPECT_THAT(
      snapshot.warnings,
      UnorderedElementsAre(HasSubstr("link.ts is a symlink"), HasSubstr("linked is a symlink"),
                           HasSubstr("huge.bin"), HasSubstr("node_modules"),
                           HasSubstr("bad\\u000aname.ts"), HasSubstr("pipe.ts")));

  for (const char* script : {"link.ts", "linked/secret.ts", "pipe.ts", "node_modules"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(Snap(script).status())) << script;
  }
  EXPECT_TRUE(absl::IsOutOfRange(Snap("huge.bin").status()));
  EXPECT_TRUE(absl::IsNotFound(Snap("absent.ts").status()));
}

TEST_F(Files, TooManyFilesAreRefused) {
  for (size_t i = 1; i < kMaxSnapshotFiles; ++i) Put(scripts_ / absl::StrCat(i, ".ts"), "");
  EXPECT_TRUE(Snap("main.ts", "").ok());
  Put(scripts_ / "one-more.ts", "");
  EXPECT_THAT(Message(Snap("main.ts", "").status()), HasSubstr("limit of 1000 files"));
}

TEST_F(Files, TooManyBytesAreRefused) {
  for (size_t i = 0; i < kMaxSnapshotBytes / kMaxScriptBytes; ++i) {
    Put(scripts_ / absl::StrCat(i, ".bin"), std::string(kMaxScriptBytes, 'x'));
  }
  EXPECT_TRUE(Snap("main.ts", "").ok());
  EXPECT_TRUE(absl::IsOutOfRange(Snap("main.ts", "x").status()));
}

TEST_F(Files, ALooseScriptBringsWhatItImportsAndNothingElse) {
  Put(root_ / "project/main.ts", R"(
      import { progress } from "../sandy.js";
      import { a } from './lib/a.js';
      import data from "./data.json" with { type: "json" };
      import "../above.js";
      const lazy = await import( "./lazy.mjs" );
      console.log("./private.txt");)");
  Put(root_ / "project/lib/a.ts", R"(export * from "../b.js"; import "../main.js";)");
  for (const char* name : {"b.ts", "data.json", "lazy.mts", "private.txt", "../above.ts"}) {
    Put(root_ / "project" / name, "");
  }
  const Snapshot snapshot = *SnapshotFile(root_ / "project/main.ts");
  EXPECT_EQ(snapshot.script, "main.ts");
  EXPECT_THAT(snapshot.files, ElementsAre(Key("b.ts"), Key("data.json"), Key("lazy.mts"),
                                          Key("lib/a.ts"), Key("main.ts")));
  EXPECT_THAT(snapshot.warnings, ElementsAre(HasSubstr("../above.js")));
}

TEST_F(Files, ScriptsAreWrittenThroughNoLink) {
  ASSERT_TRUE(Write("a/b/c.ts", "first").ok());
  ASSERT_TRUE(Write("a/b/c.ts", "second").ok());
  EXPECT_EQ(Get(scripts_ / "a/b/c.ts"), "second");

  Put(root_ / "outside/victim.ts", "intact");
  fs::create_symlink(root_ / "outside/victim.ts", scripts_ / "link.ts");
  fs::create_directory_symlink(root_ / "outside", scripts_ / "linked");
  for (const char* script : {"link.ts", "linked/victim.ts", "a/b", "a/b/c.ts/d.ts"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(Write(script, "overwritten"))) << script;
  }
  EXPECT_EQ(Get(root_ / "outside/victim.ts"), "intact");
  EXPECT_THAT(*ListDirectory(Open(folder_->path(), O_PATH)->get()), ElementsAre("scripts"));
}

TEST_F(Files, RemovalFollowsNoLinkAndTakesAnyDepth) {
  Put(root_ / "outside/keep.txt", "kept");
  fs::create_directory_symlink(root_ / "outside", scripts_ / "linked");
  UniqueFd level = *folder_->OpenOutput();
  // Past both PATH_MAX and the usual limit on descriptors.
  for (int depth = 0; depth < 3000; ++depth) level = *MakeDirectories(level.get(), "d", 0700);
  level.Reset();

  EXPECT_EQ(folder_->Remove(), absl::OkStatus());
  EXPECT_FALSE(fs::exists(folder_->path()));
  EXPECT_EQ(Get(root_ / "outside/keep.txt"), "kept");
}

}  // namespace
}  // namespace sandy::client::files_test
