#include "sandyd/store/store.h"

#include <absl/strings/str_cat.h>

#include "lib/base/text.h"

namespace sandy {
namespace {

// A commit survives a crash of the daemon. After a power cut the last few may be gone.
constexpr const char* kSettings =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;";

constexpr const char* kSchema = R"sql(
  BEGIN;
  CREATE TABLE sessions (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    uid           INTEGER NOT NULL,
    name          TEXT NOT NULL,
    user          TEXT NOT NULL,
    directory     TEXT NOT NULL,
    created_at_ms INTEGER NOT NULL,
    UNIQUE (uid, name)
  ) STRICT;
  CREATE TABLE runs (
    id         TEXT NOT NULL UNIQUE,
    session_id INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    finished   INTEGER NOT NULL,
    record     BLOB NOT NULL  -- A sandy.v1.Run.
  ) STRICT;
  CREATE INDEX runs_by_session ON runs (session_id);
  CREATE INDEX unfinished_runs ON runs (session_id) WHERE NOT finished;
  PRAGMA user_version = 1;
  COMMIT;
)sql";

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& path) {
  ASSIGN_OR_RETURN(std::unique_ptr<Database> database, Database::Open(path));
  int64_t version = 0;
  RETURN_IF_ERROR(database->Run("PRAGMA user_version", {},
                                [&](const Database::Row& row) { version = row.Integer(0); }));
  if (version > kSchemaVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat(path, " has schema version ", version, ", and this sandyd knows only up to ",
                     kSchemaVersion, "; run the newer release that wrote it"));
  }
  RETURN_IF_ERROR(database->Script(kSettings));
  if (version == 0) RETURN_IF_ERROR(database->Script(kSchema));
  return std::make_unique<Store>(std::move(database));
}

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

absl::StatusOr<std::vector<StoredSession>> Store::ListSessions(std::optional<uid_t> owner) {
  if (owner) return SelectSessions("WHERE uid = ? ORDER BY id", {*owner});
  return SelectSessions("ORDER BY id", {});
}

absl::StatusOr<int64_t> Store::CountSessions(uid_t owner) {
  int64_t count = 0;
  RETURN_IF_ERROR(database_->Run("SELECT count(*) FROM sessions WHERE uid = ?", {owner},
                                 [&](const Database::Row& row) { count = row.Integer(0); }));
  return count;
}

absl::StatusOr<std::vector<std::string>> Store::DeleteSession(int64_t id) {
  std::vector<std::string> runs;
  RETURN_IF_ERROR(database_->Run("SELECT id FROM runs WHERE session_id = ?", {id},
                                 [&](const Database::Row& row) { runs.push_back(row.Bytes(0)); }));
  RETURN_IF_ERROR(database_->Run("DELETE FROM sessions WHERE id = ?", {id}));
  return runs;
}

absl::Status Store::SaveRun(int64_t session_id, const v1::Run& run) {
  return database_->Run(
      "INSERT INTO runs (id, session_id, finished, record) VALUES (?1, ?2, ?3, ?4) "
      "ON CONFLICT (id) DO UPDATE SET finished = ?3, record = ?4",
      {run.id(), session_id, int64_t{run.has_result()}, Database::Blob{run.SerializeAsString()}});
}

absl::StatusOr<v1::Run> Store::FindRun(uid_t owner, const std::string& id) {
  ASSIGN_OR_RETURN(std::vector<v1::Run> found,
                   SelectRuns("JOIN sessions ON sessions.id = session_id "
                              "WHERE runs.id = ? AND sessions.uid = ?",
                              {id, owner}));
  if (!found.empty()) return std::move(found.front());
  return absl::NotFoundError(absl::StrCat("run ", Quote(id), " not found"));
}

absl::StatusOr<std::vector<v1::Run>> Store::RecentRuns(int64_t session_id, int64_t limit) {
  return SelectRuns("WHERE session_id = ? ORDER BY rowid DESC LIMIT ?", {session_id, limit});
}

absl::StatusOr<std::vector<std::pair<StoredSession, v1::Run>>> Store::UnfinishedRuns() {
  ASSIGN_OR_RETURN(
      const std::vector<StoredSession> sessions,
      SelectSessions("WHERE id IN (SELECT session_id FROM runs WHERE NOT finished)", {}));
  std::vector<std::pair<StoredSession, v1::Run>> unfinished;
  for (const StoredSession& session : sessions) {
    ASSIGN_OR_RETURN(const std::vector<v1::Run> runs,
                     SelectRuns("WHERE session_id = ? AND NOT finished", {session.id}));
    for (const v1::Run& run : runs) unfinished.emplace_back(session, run);
  }
  return unfinished;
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

absl::StatusOr<std::vector<v1::Run>> Store::SelectRuns(
    const std::string& clause, const std::vector<Database::Value>& parameters) {
  std::vector<v1::Run> runs;
  bool intact = true;
  RETURN_IF_ERROR(database_->Run("SELECT record FROM runs " + clause, parameters,
                                 [&](const Database::Row& row) {
                                   intact &= runs.emplace_back().ParseFromString(row.Bytes(0));
                                 }));
  if (!intact) return absl::DataLossError("state database: a run's record is damaged");
  return runs;
}

}  // namespace sandy
