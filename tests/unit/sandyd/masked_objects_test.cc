#include "sandyd/store/masked_objects.h"

#include <gtest/gtest.h>

#include "sandyd/store/schema.h"
#include "sandyd/store/store.h"
#include "tests/support/scratch.h"

namespace sandy::masked_objects_test {
namespace {

absl::Status Age(Database& database, int64_t hours) {
  return database.Run("UPDATE masked_objects SET read_at_ms = read_at_ms - ?", {hours * 3'600'000});
}

TEST(MaskedObjects, BelongToOneSessionOfOneUserAndGoWithIt) {
  const Scratch folder;
  auto store = Store::Open(folder / "db").value();
  v1::Session session;
  session.set_uid(1);
  session.set_name("s");
  const int64_t id = store->AddSession(session).value();
  for (int i = 0; i < 2; ++i) ASSERT_TRUE(store->masked_objects().Add(1, "s", "a").ok());

  store.reset();
  store = Store::Open(folder / "db").value();
  MaskedObjects& objects = store->masked_objects();
  EXPECT_TRUE(objects.Has(1, "s", "a").value());
  EXPECT_FALSE(objects.Has(1, "s", "b").value());
  const std::vector<std::pair<uid_t, std::string>> others = {{2, "s"}, {1, "t"}};
  for (const auto& [uid, name] : others) {
    EXPECT_FALSE(objects.Has(uid, name, "a").value());
    ASSERT_TRUE(objects.Add(uid, name, "a").ok());
  }
  ASSERT_TRUE(store->DeleteSession(id).ok());
  EXPECT_FALSE(objects.Has(1, "s", "a").value());
  for (const auto& [uid, name] : others) EXPECT_TRUE(objects.Has(uid, name, "a").value());
}

TEST(MaskedObjects, ThoseWithNoSessionLastADayFromTheirLastRead) {
  const Scratch folder;
  const auto database = OpenStateDatabase(folder / "db").value();
  MaskedObjects objects(*database);
  for (const char* object : {"old", "renewed"}) ASSERT_TRUE(objects.Add(1, "", object).ok());
  ASSERT_TRUE(objects.Add(1, "s", "old").ok());
  ASSERT_TRUE(Age(*database, 23).ok());
  EXPECT_TRUE(objects.Has(1, "", "old").value());
  // An MCP server's reads have no session, and any of its user's sessions may have asked for them.
  EXPECT_TRUE(objects.Has(1, "t", "old").value());
  EXPECT_FALSE(objects.Has(2, "t", "old").value());
  ASSERT_TRUE(objects.Add(1, "", "renewed").ok());
  ASSERT_TRUE(Age(*database, 2).ok());
  EXPECT_FALSE(objects.Has(1, "", "old").value());

  ASSERT_TRUE(objects.DeleteExpired().ok());
  ASSERT_TRUE(Age(*database, -2).ok());
  EXPECT_FALSE(objects.Has(1, "", "old").value()) << "the row itself is gone";
  EXPECT_TRUE(objects.Has(1, "", "renewed").value());
  EXPECT_TRUE(objects.Has(1, "s", "old").value());
}

TEST(MaskedObjects, EachUserKeepsTheNewest) {
  const Scratch folder;
  const auto database = OpenStateDatabase(folder / "db").value();
  MaskedObjects objects(*database, /*most_per_user=*/3);
  ASSERT_TRUE(objects.Add(2, "s", "a").ok());
  std::string kept;
  for (const char* object : {"a", "b", "c", "c", "c", "a", "d", "e"}) {
    ASSERT_TRUE(objects.Add(1, "s", object).ok());
    ASSERT_TRUE(Age(*database, 1).ok());
  }
  for (const char* object : {"a", "b", "c", "d", "e"}) {
    if (objects.Has(1, "s", object).value()) kept += object;
  }
  EXPECT_EQ(kept, "ade");
  EXPECT_TRUE(objects.Has(2, "s", "a").value());
}

}  // namespace
}  // namespace sandy::masked_objects_test
