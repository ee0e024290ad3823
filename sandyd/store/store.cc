#include "sandyd/store/store.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "lib/base/text.h"
#include "proto/run_phase.h"
#include "sandyd/store/integrity.h"
#include "sandyd/store/schema.h"

namespace sandy {

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& path) {
  ASSIGN_OR_RETURN(std::unique_ptr<Database> database, OpenStateDatabase(path));
  return std::make_unique<Store>(std::move(database));
}

absl::Status Store::Check(const std::stop_token& stop) { return CheckIntegrity(*database_, stop); }

absl::StatusOr<int64_t> Store::AddSession(const v1::Session& session) {
  int64_t id = 0;
  RETURN_IF_ERROR(database_->Run(
      "INSERT INTO sessions (uid, name, user, directory, created_at_ms) VALUES (?, ?, ?, ?, ?) "
      "RETURNING id",
      {session.uid(), session.name(), session.user(), session.directory(), session.created_at_ms()},
      [&](const Database::Row& row) { id = row.Integer(0); }));
  return id;
}

absl::StatusOr<StoredSession> Store::FindSession(uid_t owner, const SessionName& name) {
  ASSIGN_OR_RETURN(std::vector<StoredSession> found,
                   SelectSessions("WHERE uid = ? AND name = ?", {owner, name.str()}));
  if (!found.empty()) return std::move(found.front());
  return absl::NotFoundError(absl::StrCat("session ", Quote(name.str()), " not found; create one, ",
                                          "or see yours with `sandyctl session list`"));
}

absl::StatusOr<std::vector<StoredSession>> Store::ListSessions(std::optional<uid_t> owner,
                                                               int64_t after_id, int64_t limit) {
  if (!owner) return SelectSessions("WHERE id > ? ORDER BY id LIMIT ?", {after_id, limit});
  return SelectSessions("WHERE uid = ? AND id > ? ORDER BY id LIMIT ?", {*owner, after_id, limit});
}

absl::StatusOr<int64_t> Store::CountSessions(uid_t owner) {
  int64_t count = 0;
  RETURN_IF_ERROR(database_->Run("SELECT count(*) FROM sessions WHERE uid = ?", {owner},
                                 [&](const Database::Row& row) { count = row.Integer(0); }));
  return count;
}

absl::Status Store::SetSessionDirectory(int64_t id, const std::string& directory) {
  return database_->Run("UPDATE sessions SET directory = ? WHERE id = ?", {directory, id});
}

absl::StatusOr<std::vector<std::string>> Store::DeleteSession(int64_t id) {
  ASSIGN_OR_RETURN(RunIds runs, QueryIds("SELECT id FROM runs WHERE session_id = ?", {id}));
  RETURN_IF_ERROR(database_->Run("DELETE FROM sessions WHERE id = ?", {id}));
  return runs;
}

absl::Status Store::SaveRun(const RunOwner& owner, const v1::Run& run) {
  return database_->Run(
      "INSERT INTO runs (id, uid, user, session_id, finished, finished_at_ms, phase, brief, "
      "record) "
      "VALUES (?1, ?2, ?3, nullif(?4, 0), ?5, ?6, ?7, ?8, ?9) "
      "ON CONFLICT (id) DO UPDATE SET finished = ?5, finished_at_ms = ?6, phase = ?7, brief = ?8, "
      "record = ?9",
      {run.id(), owner.uid, owner.user, owner.session_id.value_or(0), int64_t{run.has_result()},
       run.finished_at_ms(), int64_t{PhaseOf(run)}, Database::Blob{BriefRecord(run)},
       Database::Blob{run.SerializeAsString()}});
}

absl::StatusOr<v1::Run> Store::FindRun(uid_t owner, const std::string& id) {
  ASSIGN_OR_RETURN(std::vector<StoredRun> found,
                   SelectRuns("WHERE id = ? AND uid = ?", {id, owner}, Detail::kWhole));
  if (!found.empty()) return std::move(found.front().run);
  return absl::NotFoundError(absl::StrCat("run ", Quote(id), " not found"));
}

absl::StatusOr<std::vector<StoredRun>> Store::RecentRuns(int64_t session_id, int64_t limit) {
  return SelectRuns("WHERE session_id = ? ORDER BY rowid DESC LIMIT ?", {session_id, limit},
                    Detail::kNoSnippet);
}

absl::StatusOr<std::vector<StoredRun>> Store::UnfinishedRuns() {
  return SelectRuns("WHERE NOT finished", {}, Detail::kWhole);
}

absl::StatusOr<Store::Page> Store::FinishedRuns(uid_t owner, const std::set<int>& phases,
                                                int64_t since_ms, int64_t limit) {
  std::string clause = "WHERE uid = ? AND finished AND finished_at_ms >= ?";
  if (!phases.empty()) absl::StrAppend(&clause, " AND phase IN (", absl::StrJoin(phases, ","), ")");
  Page page;
  RETURN_IF_ERROR(database_->Run("SELECT count(*) FROM runs " + clause, {owner, since_ms},
                                 [&](const Database::Row& row) { page.total = row.Integer(0); }));
  // In two steps, so that only rowids are sorted.
  ASSIGN_OR_RETURN(page.runs, SelectRuns("WHERE rowid IN (SELECT rowid FROM runs " + clause +
                                             " ORDER BY rowid DESC LIMIT ?) ORDER BY rowid DESC",
                                         {owner, since_ms, limit}, Detail::kBrief));
  return page;
}

absl::StatusOr<Store::RunIds> Store::AllRunIds() { return QueryIds("SELECT id FROM runs", {}); }

absl::Status Store::NoteKept(const std::string& run_id, int64_t bytes) {
  return database_->Run("UPDATE runs SET kept_bytes = ? WHERE id = ?", {bytes, run_id});
}

absl::StatusOr<std::map<uid_t, int64_t>> Store::KeptBytes() {
  std::map<uid_t, int64_t> kept;
  RETURN_IF_ERROR(database_->Run("SELECT uid, bytes FROM kept", {}, [&](const Database::Row& row) {
    kept[static_cast<uid_t>(row.Integer(0))] = row.Integer(1);
  }));
  return kept;
}

absl::StatusOr<Store::RunIds> Store::PruneSessionless(uid_t owner, int64_t keep) {
  return QueryIds(
      "DELETE FROM runs WHERE rowid IN (SELECT rowid FROM runs INDEXED BY sessionless_runs "
      "WHERE uid = ? AND finished AND session_id IS NULL "
      "ORDER BY finished_at_ms DESC LIMIT -1 OFFSET ?) RETURNING id",
      {owner, keep});
}

absl::StatusOr<Store::RunIds> Store::PruneOldest(uid_t owner, const std::string& spared) {
  return QueryIds(
      "DELETE FROM runs WHERE rowid IN (SELECT rowid FROM runs INDEXED BY runs_by_user "
      "WHERE uid = ? AND kept_bytes > 0 AND id != ? ORDER BY finished_at_ms LIMIT 1) RETURNING id",
      {owner, spared});
}

absl::StatusOr<Store::RunIds> Store::PruneBefore(int64_t time_ms, int64_t most) {
  return QueryIds(
      "DELETE FROM runs WHERE rowid IN (SELECT rowid FROM runs "
      "WHERE finished AND finished_at_ms < ? LIMIT ?) RETURNING id",
      {time_ms, most});
}

absl::StatusOr<Store::RunIds> Store::QueryIds(const std::string& sql,
                                              const std::vector<Database::Value>& parameters) {
  RunIds ids;
  RETURN_IF_ERROR(database_->Run(sql, parameters,
                                 [&](const Database::Row& row) { ids.push_back(row.Bytes(0)); }));
  return ids;
}

absl::StatusOr<std::vector<StoredSession>> Store::SelectSessions(
    const std::string& clause, const std::vector<Database::Value>& parameters) {
  std::vector<StoredSession> sessions;
  RETURN_IF_ERROR(
      database_->Run("SELECT id, uid, name, user, directory, created_at_ms FROM sessions " + clause,
                     parameters, [&](const Database::Row& row) {
                       StoredSession& session = sessions.emplace_back();
                       session.id = row.Integer(0);
                       session.info.set_uid(row.Integer(1));
                       session.info.set_name(row.Bytes(2));
                       session.info.set_user(row.Bytes(3));
                       session.info.set_directory(row.Bytes(4));
                       session.info.set_created_at_ms(row.Integer(5));
                     }));
  return sessions;
}

absl::StatusOr<std::vector<StoredRun>> Store::SelectRuns(
    const std::string& clause, const std::vector<Database::Value>& parameters, Detail detail) {
  std::vector<StoredRun> runs;
  bool intact = true;
  const auto add = [&](const Database::Row& row) {
    StoredRun& stored = runs.emplace_back();
    stored.owner = {static_cast<uid_t>(row.Integer(0)), row.Bytes(1)};
    if (row.Integer(2) != 0) stored.owner.session_id = row.Integer(2);
    intact &= stored.run.ParseFromString(row.Bytes(3));
    if (detail == Detail::kNoSnippet && stored.run.has_result()) {
      stored.run.mutable_result()->clear_snippet();
    }
  };
  const std::string column = detail == Detail::kBrief ? "brief" : "record";
  RETURN_IF_ERROR(database_->Run("SELECT uid, user, session_id, " + column + " FROM runs " + clause,
                                 parameters, add));
  if (!intact) return database_->Damaged("a run's record cannot be read");
  return runs;
}

}  // namespace sandy
