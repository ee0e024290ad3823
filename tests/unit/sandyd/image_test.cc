#include <sys/stat.h>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "sandyd/image/image_store.h"
#include "sandyd/image/seal.h"
#include "tests/support/scratch.h"

namespace sandy::image_test {
namespace {

namespace fs = std::filesystem;

struct stat Stat(const std::string& path) {
  struct stat info = {};
  EXPECT_EQ(lstat(path.c_str(), &info), 0);
  return info;
}

TEST(SealTree, GivesTheTreeToRootWithPlainModes) {
  const Scratch scratch;
  const std::string file = scratch.Write("tree/bin/tool", "code");
  ASSERT_EQ(chown(file.c_str(), 21001, 21001), 0);
  ASSERT_EQ(chmod(file.c_str(), 06777), 0);
  const SealedTree sealed = SealTree(scratch / "tree").value();
  EXPECT_EQ(sealed.files, 1U);
  EXPECT_EQ(sealed.bytes, 4U);
  EXPECT_EQ(Stat(file).st_uid, 0U);
  EXPECT_EQ(Stat(file).st_mode & 07777, 0755U);
}

TEST(SealTree, TheDigestFollowsNamesAndContentAlone) {
  const Scratch scratch;
  const auto digest = [&](const std::string& tree, const std::string& name, const char* content) {
    scratch.Write(tree + "/" + name, content);
    return SealTree(scratch / tree).value().digest;
  };
  const std::string first = digest("1", "a/b", "x");
  EXPECT_EQ(digest("2", "a/b", "x"), first);
  EXPECT_NE(digest("3", "a/b", "y"), first);
  EXPECT_NE(digest("4", "a/c", "x"), first);
}

TEST(SealTree, RefusesLinksAndLeavesTheirTargetsAlone) {
  const Scratch scratch;
  const std::string secret = scratch.Write("secret", "key");
  ASSERT_EQ(chmod(secret.c_str(), 0600), 0);
  for (const char* tree : {"soft", "hard", "fifo"}) fs::create_directory(scratch / tree);
  fs::create_symlink(secret, scratch / "soft/x");
  fs::create_hard_link(secret, scratch / "hard/x");
  ASSERT_EQ(mkfifo((scratch / "fifo/x").c_str(), 0600), 0);
  for (const char* tree : {"soft", "hard", "fifo", "soft/x"}) {
    EXPECT_THAT(Message(SealTree(scratch / tree).status()), testing::HasSubstr("link or special"));
  }
  EXPECT_EQ(Stat(secret).st_mode & 07777, 0600U);
}

class ImageStoreTest : public testing::Test {
 protected:
  void Publish(const std::string& id) {
    const std::string built = store_->MakeStaging().value() + "/image";
    fs::create_directories(built + "/root");
    image::Manifest manifest;
    manifest.set_id(id);
    ASSERT_TRUE(store_->Publish(built, manifest).ok());
    store_->Sweep();
  }

  std::set<std::string> Names() const {
    std::set<std::string> names;
    for (const auto& entry : fs::directory_iterator(scratch_.path())) {
      names.insert(entry.path().filename());
    }
    return names;
  }

  Scratch scratch_;
  std::unique_ptr<ImageStore> store_ = ImageStore::Open(scratch_.path()).value();
};

TEST_F(ImageStoreTest, AnImageStaysForAsLongAsARunHoldsIt) {
  Publish("old");
  std::shared_ptr<const Image> held = store_->Current();
  Publish("new");
  EXPECT_THAT(Names(), testing::ElementsAre("current", "new", "old"));
  held.reset();
  ASSERT_TRUE(store_->Withdraw().ok());
  store_->Sweep();
  EXPECT_THAT(Names(), testing::IsEmpty());
}

TEST_F(ImageStoreTest, ARestartKeepsTheCurrentImageAndDropsAHalfBuiltOne) {
  Publish("good");
  scratch_.Write("staging/work/partial", "");
  scratch_.Write("orphan/root/file", "");
  EXPECT_EQ(ImageStore::Open(scratch_.path()).value()->Current()->Root(), scratch_ / "good/root");
  EXPECT_THAT(Names(), testing::ElementsAre("current", "good"));
}

}  // namespace
}  // namespace sandy::image_test
