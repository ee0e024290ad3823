#include "sandyd/store/store.h"

#include <filesystem>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "sandyd/store/schema.h"
#include "sandyd/store/tool_pins.h"
#include "tests/support/scratch.h"

namespace sandy::store_test {
namespace {

v1::Session MakeSession(uid_t uid) {
  v1::Session session;
  session.set_uid(uid);
  session.set_name("same-name");
  session.set_directory("/it's; DROP TABLE sessions; --");
  return session;
}

TEST(Store, KeepsEachUsersSessionsAndRunsApartAcrossARestart) {
  const Scratch folder;
  auto store = Store::Open(folder / "db").value();
  const int64_t first = store->AddSession(MakeSession(1)).value();
  ASSERT_TRUE(store->AddSession(MakeSession(4'000'000'000)).ok());
  EXPECT_TRUE(absl::IsAlreadyExists(store->AddSession(MakeSession(1)).status()));
  v1::Run run;
  run.set_id("r");
  ASSERT_TRUE(store->SaveRun({1, "one", first}, run).ok());

  store.reset();
  store = Store::Open(folder / "db").value();
  const SessionName name = SessionName::Parse("same-name").value();
  EXPECT_EQ(store->FindSession(4'000'000'000, name).value().info.SerializeAsString(),
            MakeSession(4'000'000'000).SerializeAsString());
  EXPECT_TRUE(absl::IsNotFound(store->FindSession(3, name).status()));
  EXPECT_TRUE(store->FindRun(1, "r").ok());
  EXPECT_TRUE(absl::IsNotFound(store->FindRun(4'000'000'000, "r").status()));
  EXPECT_EQ(store->UnfinishedRuns()->size(), 1U);

  EXPECT_THAT(store->DeleteSession(first).value(), testing::ElementsAre("r"));
  EXPECT_TRUE(absl::IsNotFound(store->SaveRun({1, "one", first}, run)));
  EXPECT_NE(store->AddSession(MakeSession(1)).value(), first);
}

// A copy of a database that the release with schema version 4 wrote.
std::string CopyVersion4(const Scratch& folder) {
  std::filesystem::copy_file(SANDY_SOURCE_DIR "/tests/e2e/state/v4/sandy.db", folder / "released");
  return folder / "released";
}

// Every column, foreign key, index and trigger.
std::vector<std::string> DescribeSchema(Database& database) {
  constexpr const char* kQuery = R"sql(
    SELECT format('%s %d %s %s %d %s %d', t.name, c.cid, c.name, c.type, c."notnull", c.dflt_value, c.pk)
      FROM sqlite_schema t, pragma_table_info(t.name) c
    UNION SELECT format('%s %s %s %s', t.name, k."from", k."table", k.on_delete)
      FROM sqlite_schema t, pragma_foreign_key_list(t.name) k
    UNION SELECT format('%s %s', name, sql) FROM sqlite_schema WHERE type != 'table')sql";
  std::vector<std::string> parts;
  const auto add = [&](const Database::Row& row) { parts.push_back(row.Bytes(0)); };
  EXPECT_EQ(database.Run(kQuery, {}, add), absl::OkStatus());
  return parts;
}

TEST(Store, ANewDatabaseHasTheSameSchemaAsAMigratedOne) {
  const Scratch folder;
  const auto migrated = DescribeSchema(*OpenStateDatabase(CopyVersion4(folder)).value());
  EXPECT_THAT(migrated, testing::Contains("runs session_id sessions CASCADE"));
  EXPECT_EQ(DescribeSchema(*OpenStateDatabase(folder / "new").value()), migrated);
}

TEST(ToolPins, TheFirstStandsUntilItIsReplacedAndBelongsToOneScope) {
  const Scratch folder;
  const auto database = OpenStateDatabase(folder / "db").value();
  ToolPins pins(*database);
  const PinScope scope = {1, "/config", "server"};
  ASSERT_TRUE(pins.Add(scope, "tool", "first").ok());
  ASSERT_TRUE(pins.Add(scope, "tool", "second").ok());
  EXPECT_EQ(pins.List(scope)->at("tool"), "first");
  ASSERT_TRUE(pins.Replace(scope, "tool", "third").ok());
  EXPECT_EQ(pins.List(scope)->at("tool"), "third");
  for (const PinScope& other :
       std::vector<PinScope>{{2, "/config", "server"}, {1, "/b", "server"}, {1, "/config", "b"}}) {
    EXPECT_TRUE(pins.List(other)->empty());
  }
  constexpr size_t kAll = ToolPins::kMaxMibPerUser << 20;
  EXPECT_TRUE(absl::IsResourceExhausted(pins.CheckRoom(1, kAll)));
  EXPECT_TRUE(pins.CheckRoom(2, kAll).ok());
}

TEST(Store, AMigrationThatFailsChangesNothing) {
  const Scratch folder;
  const std::string path = CopyVersion4(folder);
  ASSERT_TRUE(Database::Open(path).value()->Script("CREATE TABLE masked_objects (taken)").ok());
  const auto before = DescribeSchema(*Database::Open(path).value());
  EXPECT_FALSE(Store::Open(path).ok());
  EXPECT_EQ(DescribeSchema(*Database::Open(path).value()), before);
  ASSERT_TRUE(Database::Open(path).value()->Script("DROP TABLE masked_objects").ok());
  EXPECT_TRUE(Store::Open(path).ok());
}

TEST(Store, PrunesOnlyAUsersOldestFinishedRunsThatHaveNoSession) {
  const Scratch folder;
  const auto store = Store::Open(folder / "db").value();
  const auto save = [&](const RunOwner& owner, const std::string& id, int64_t finished_at_ms) {
    v1::Run run;
    run.set_id(id);
    run.set_finished_at_ms(finished_at_ms);
    if (finished_at_ms != 0) run.mutable_result();
    ASSERT_TRUE(store->SaveRun(owner, run).ok());
  };
  save({1, "one"}, "going", 0);
  save({1, "one", store->AddSession(MakeSession(1)).value()}, "in a session", 1);
  save({2, "two"}, "another's", 2);
  save({1, "one"}, "new", 4);
  save({1, "one"}, "old", 3);
  EXPECT_THAT(store->PruneSessionless(1, 1).value(), testing::ElementsAre("old"));
}

TEST(Store, RefusesASchemaThatIsLaterOrWasNeverReleased) {
  for (const std::string version : {"3", "99"}) {
    const Scratch folder;
    ASSERT_TRUE(
        Database::Open(folder / "db").value()->Script("PRAGMA user_version = " + version).ok());
    EXPECT_THAT(Message(Store::Open(folder / "db").status()),
                testing::HasSubstr("schema version " + version));
  }
}

}  // namespace
}  // namespace sandy::store_test
