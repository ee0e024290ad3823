#include "sandyd/store/store.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/file.h"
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

absl::Status WriteVersion1(const std::string& path, const std::string& more = "") {
  ASSIGN_OR_RETURN(const std::string sql,
                   ReadFile(SANDY_SOURCE_DIR "/tests/unit/sandyd/schema-1.sql", 8192));
  ASSIGN_OR_RETURN(const auto database, Database::Open(path));
  return database->Script(sql + more);
}

TEST(Store, OpensVersion1Whole) {
  const Scratch folder;
  ASSERT_TRUE(WriteVersion1(folder / "db").ok());
  ASSERT_TRUE(Store::Open(folder / "db").ok());
  const auto store = Store::Open(folder / "db").value();

  const StoredSession first = store->FindSession(1001, *SessionName::Parse("ab-cd")).value();
  EXPECT_EQ(first.info.directory(), "/home/ann/.sandy/ab-cd");
  EXPECT_EQ(store->RecentRuns(first.id, 10).value().at(0).run.id(), "late");
  EXPECT_EQ(store->FindRun(1001, "ok").value().result().refusals(0).action(), "ec2:RunInstances");
  EXPECT_TRUE(absl::IsNotFound(store->FindRun(1002, "ok").status()));
  const std::vector<StoredRun> unfinished = store->UnfinishedRuns().value();
  ASSERT_EQ(unfinished.size(), 1U);
  EXPECT_EQ(unfinished[0].owner.user, "svc");
  EXPECT_EQ(unfinished[0].owner.session_id, 2);

  EXPECT_EQ(store->FinishedRuns(1001, {}, 0, 10).value().total, 2);
  EXPECT_EQ(store->FinishedRuns(1001, {v1::Run::PHASE_COMPLETED}, 0, 10)->runs.at(0).run.id(),
            "ok");
  EXPECT_EQ(store->FinishedRuns(1001, {}, 2500, 10).value().total, 1);
  EXPECT_EQ(store->AddSession(MakeSession(1)).value(), 4) << "a deleted session's id stays unused";
  ASSERT_TRUE(store->DeleteSession(first.id).ok());
  EXPECT_TRUE(absl::IsNotFound(store->FindRun(1001, "ok").status()));
}

TEST(Store, OpensVersions2And3Whole) {
  const std::string undo_4_and_5 =
      "DROP TRIGGER session_is_deleted; DROP TABLE masked_objects;"
      "DROP TABLE masked_object_counts; DROP TABLE revocations;"
      "DROP TRIGGER run_is_kept; DROP TRIGGER run_is_forgotten; DROP TABLE kept;"
      "DROP INDEX runs_by_age; DROP INDEX sessionless_runs;"
      "ALTER TABLE runs DROP COLUMN kept_bytes;";
  for (const char* rest :
       {"PRAGMA user_version = 3", "DROP TABLE tool_pins; PRAGMA user_version = 2"}) {
    const Scratch folder;
    ASSERT_TRUE(WriteVersion1(folder / "db").ok());
    ASSERT_TRUE(OpenStateDatabase(folder / "db").value()->Script(undo_4_and_5 + rest).ok());
    EXPECT_EQ(Store::Open(folder / "db").value()->FinishedRuns(1001, {}, 0, 10).value().total, 2);
    EXPECT_TRUE(ToolPins(*OpenStateDatabase(folder / "db").value()).List({1001, "/c", "s"}).ok());
  }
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
  ASSERT_TRUE(WriteVersion1(folder / "db", "CREATE TABLE scripts (in_the_way)").ok());
  EXPECT_FALSE(Store::Open(folder / "db").ok());
  ASSERT_TRUE(Database::Open(folder / "db").value()->Script("DROP TABLE scripts").ok());
  EXPECT_TRUE(Store::Open(folder / "db").value()->FindRun(1001, "late").ok());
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

TEST(Store, RefusesALaterSchema) {
  const Scratch folder;
  ASSERT_TRUE(Database::Open(folder / "db").value()->Script("PRAGMA user_version = 99").ok());
  EXPECT_THAT(Message(Store::Open(folder / "db").status()),
              testing::HasSubstr("schema version 99"));
}

}  // namespace
}  // namespace sandy::store_test
