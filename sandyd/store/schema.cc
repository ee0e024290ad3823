#include "sandyd/store/schema.h"

#include <absl/strings/str_cat.h>

#include "sandyd/store/integrity.h"

namespace sandy {
namespace {

// A commit survives a crash of the daemon. After a power cut the last few may be gone.
// The kernel caches the file, so SQLite's own cache is only 128 KiB.
constexpr const char* kSettings =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; "
    "PRAGMA cache_size = -128;";

// The oldest version that a release has written. A new database starts from it and then passes
// through the same migrations as an old one, so the two cannot differ.
constexpr int64_t kOldestVersion = 4;
constexpr const char* kVersion4 = R"sql(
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
    id             TEXT NOT NULL UNIQUE,
    uid            INTEGER NOT NULL,
    user           TEXT NOT NULL,
    session_id     INTEGER REFERENCES sessions ON DELETE CASCADE,
    finished       INTEGER NOT NULL,
    finished_at_ms INTEGER NOT NULL,
    phase          INTEGER NOT NULL,  -- A sandy.v1.Run.Phase.
    brief          BLOB NOT NULL,     -- The record, as BriefRecord cuts it.
    record         BLOB NOT NULL,     -- A sandy.v1.Run.
    kept_bytes     INTEGER NOT NULL DEFAULT 0
  ) STRICT;
  CREATE INDEX runs_by_session ON runs (session_id);
  CREATE INDEX runs_by_user ON runs (uid, finished_at_ms);
  CREATE INDEX unfinished_runs ON runs (uid) WHERE NOT finished;
  CREATE INDEX runs_by_age ON runs (finished_at_ms) WHERE finished;
  CREATE INDEX sessionless_runs ON runs (uid, finished_at_ms) WHERE finished AND session_id IS NULL;

  -- The total of kept_bytes for each user, so that a quota check need not add up the runs.
  CREATE TABLE kept (uid INTEGER PRIMARY KEY, bytes INTEGER NOT NULL) STRICT;
  CREATE TRIGGER run_is_kept AFTER UPDATE OF kept_bytes ON runs BEGIN
    INSERT INTO kept VALUES (new.uid, new.kept_bytes - old.kept_bytes)
      ON CONFLICT (uid) DO UPDATE SET bytes = bytes + excluded.bytes;
  END;
  CREATE TRIGGER run_is_forgotten AFTER DELETE ON runs BEGIN
    UPDATE kept SET bytes = bytes - old.kept_bytes WHERE uid = old.uid;
  END;

  CREATE TABLE scripts (
    uid           INTEGER NOT NULL,
    name          TEXT NOT NULL,
    given_name    TEXT NOT NULL,
    description   TEXT NOT NULL,
    created_at_ms INTEGER NOT NULL,
    sha256        TEXT NOT NULL,
    size          INTEGER NOT NULL,
    code          BLOB NOT NULL,
    UNIQUE (uid, name)
  ) STRICT;

  CREATE TABLE tool_pins (
    uid          INTEGER NOT NULL,
    config       TEXT NOT NULL,  -- Its path.
    server       TEXT NOT NULL,
    tool         TEXT NOT NULL,
    pinned_at_ms INTEGER NOT NULL,
    definition   BLOB NOT NULL,
    UNIQUE (uid, config, server, tool)
  ) STRICT;
)sql";

// Version 5 adds revocations, and the objects that each session has read masked. Triggers keep a
// count of each user's objects, so that adding one need not count them all.
constexpr const char* kVersion5 = R"sql(
  CREATE TABLE revocations (
    uid           INTEGER PRIMARY KEY,
    user          TEXT NOT NULL,
    revoked_by    TEXT NOT NULL,
    revoked_at_ms INTEGER NOT NULL
  ) STRICT;

  CREATE TABLE masked_objects (
    uid           INTEGER NOT NULL,
    session       TEXT NOT NULL,  -- Its name, or empty.
    object_sha256 TEXT NOT NULL,
    read_at_ms    INTEGER NOT NULL,
    UNIQUE (uid, session, object_sha256)
  ) STRICT;
  CREATE INDEX masked_objects_by_user ON masked_objects (uid, read_at_ms);
  CREATE INDEX sessionless_masked_objects ON masked_objects (read_at_ms) WHERE session = '';
  CREATE TABLE masked_object_counts (uid INTEGER PRIMARY KEY, objects INTEGER NOT NULL) STRICT;
  CREATE TRIGGER masked_object_is_added AFTER INSERT ON masked_objects BEGIN
    INSERT INTO masked_object_counts VALUES (new.uid, 1)
      ON CONFLICT (uid) DO UPDATE SET objects = objects + 1;
  END;
  CREATE TRIGGER masked_object_is_forgotten AFTER DELETE ON masked_objects BEGIN
    UPDATE masked_object_counts SET objects = objects - 1 WHERE uid = old.uid;
  END;
  CREATE TRIGGER session_is_deleted AFTER DELETE ON sessions BEGIN
    DELETE FROM masked_objects WHERE uid = old.uid AND session = old.name;
  END;
)sql";

// Version 6 adds receipts, withdrawals, signed reports and approvals. All but withdrawals outlast
// their session, so they have no foreign key.
constexpr const char* kVersion6 = R"sql(
  ALTER TABLE sessions ADD COLUMN lacks_receipts INTEGER NOT NULL DEFAULT 0;
  UPDATE sessions SET lacks_receipts = 1;
  CREATE TABLE receipts (
    run_id        TEXT NOT NULL UNIQUE,
    uid           INTEGER NOT NULL,
    user          TEXT NOT NULL,
    session       TEXT NOT NULL,     -- Its name, a gather's id, or empty.
    session_id    INTEGER NOT NULL,  -- Zero for a gather, or a run with no session.
    script        TEXT NOT NULL,
    started_at_ms INTEGER NOT NULL,
    inputs_sha256 TEXT NOT NULL DEFAULT '',
    envelope      TEXT NOT NULL DEFAULT '',  -- Empty until the run has ended.
    body_bytes    INTEGER NOT NULL DEFAULT 0,
    removed       TEXT NOT NULL DEFAULT ''   -- Why its bodies are gone.
  ) STRICT;
  CREATE INDEX receipts_by_session ON receipts (session_id, started_at_ms);
  CREATE INDEX sessionless_receipts ON receipts (uid, started_at_ms) WHERE session = '';
  CREATE INDEX receipts_with_bodies ON receipts (started_at_ms) WHERE removed = '';
  CREATE INDEX unsigned_receipts ON receipts (started_at_ms) WHERE envelope = '';
  CREATE TABLE body_totals (uid INTEGER PRIMARY KEY, bytes INTEGER NOT NULL) STRICT;
  CREATE TRIGGER bodies_change AFTER UPDATE OF body_bytes ON receipts BEGIN
    INSERT INTO body_totals VALUES (new.uid, new.body_bytes - old.body_bytes)
      ON CONFLICT (uid) DO UPDATE SET bytes = bytes + excluded.bytes;
  END;
  CREATE TRIGGER receipt_is_forgotten AFTER DELETE ON receipts BEGIN
    UPDATE body_totals SET bytes = bytes - old.body_bytes WHERE uid = old.uid;
  END;
  CREATE TABLE withdrawals (
    session_id INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    entry_id   TEXT NOT NULL,
    reason     TEXT NOT NULL,
    at         TEXT NOT NULL,
    UNIQUE (session_id, entry_id)
  ) STRICT;
  CREATE TABLE reports (
    id           TEXT NOT NULL UNIQUE,
    uid          INTEGER NOT NULL,
    session_id   INTEGER NOT NULL,
    signed_at_ms INTEGER NOT NULL,
    contents     BLOB NOT NULL,  -- The sandy.v1.SessionContents in the envelope.
    envelope     TEXT NOT NULL
  ) STRICT;
  CREATE TABLE approvals (
    id           TEXT NOT NULL UNIQUE,
    uid          INTEGER NOT NULL,
    grant_name   TEXT NOT NULL,
    binding      TEXT NOT NULL,     -- A digest of all that it covers.
    state        INTEGER NOT NULL,  -- As in the record.
    asked_at_ms  INTEGER NOT NULL,
    record       BLOB NOT NULL,     -- A sandy.v1.Approval.
    requester    BLOB NOT NULL,     -- A sandy.v1.Requester.
    diff_problem TEXT NOT NULL DEFAULT '',
    diff         TEXT NOT NULL DEFAULT '',
    request      BLOB NOT NULL
  ) STRICT;
  CREATE INDEX approvals_by_binding ON approvals (uid, binding);
  CREATE INDEX approvals_by_state ON approvals (state);
)sql";

// Version 7 adds remote users. No row is ever deleted, so that no uid passes to another person.
constexpr const char* kVersion7 = R"sql(
  CREATE TABLE remote_users (
    uid       INTEGER PRIMARY KEY,
    issuer    TEXT NOT NULL,
    subject   TEXT NOT NULL,
    label     TEXT NOT NULL UNIQUE,
    home_host TEXT NOT NULL,  -- As in the policy's oidc.hosts. Empty if none is known.
    UNIQUE (issuer, subject)
  ) STRICT;
)sql";

// SQLite keeps the index of its write-ahead log in a shared file, which cannot be created on a full
// disk. In that case, reopen with an exclusive lock, which keeps the index in memory.
absl::StatusOr<std::unique_ptr<Database>> OpenChecked(const std::string& path) {
  ASSIGN_OR_RETURN(std::unique_ptr<Database> database, Database::Open(path));
  absl::Status checked = CheckPages(*database);
  if (absl::IsInternal(checked)) {
    database.reset();
    ASSIGN_OR_RETURN(database, Database::Open(path));
    RETURN_IF_ERROR(database->Script("PRAGMA locking_mode = EXCLUSIVE"));
    checked = CheckPages(*database);
  }
  RETURN_IF_ERROR(absl::IsDataLoss(checked) ? checked : Annotate(checked, path));
  return database;
}

}  // namespace

std::string BriefRecord(v1::Run run) {
  if (run.has_result()) {
    run.mutable_result()->clear_snippet();
    run.mutable_result()->clear_refusals();
    run.mutable_result()->clear_accounts();
    run.mutable_result()->clear_approvals();
  }
  return run.SerializeAsString();
}

absl::StatusOr<std::unique_ptr<Database>> OpenStateDatabase(const std::string& path) {
  ASSIGN_OR_RETURN(std::unique_ptr<Database> database, OpenChecked(path));
  int64_t version = 0;
  RETURN_IF_ERROR(database->Run("PRAGMA user_version", {},
                                [&](const Database::Row& row) { version = row.Integer(0); }));
  if (version > kSchemaVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat(path, " has schema version ", version, ", and this sandyd knows only up to ",
                     kSchemaVersion, "; run the newer release that wrote it"));
  }
  if (version != 0 && version < kOldestVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat(path, " has schema version ", version,
                     ", which no release of Sandy wrote; move it aside to start with a new one"));
  }
  RETURN_IF_ERROR(database->Script(kSettings));
  if (version == kSchemaVersion) return database;

  // On a failure, closing the connection rolls all of this back.
  RETURN_IF_ERROR(database->Script("BEGIN"));
  if (version == 0) RETURN_IF_ERROR(database->Script(kVersion4));
  if (version < 5) RETURN_IF_ERROR(database->Script(kVersion5));
  if (version < 6) RETURN_IF_ERROR(database->Script(kVersion6));
  if (version < 7) RETURN_IF_ERROR(database->Script(kVersion7));
  RETURN_IF_ERROR(
      database->Script(absl::StrCat("PRAGMA user_version = ", kSchemaVersion, "; COMMIT")));
  return database;
}

}  // namespace sandy
