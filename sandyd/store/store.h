#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/base/names.h"
#include "sandy/v1/sandy.pb.h"
#include "sandyd/store/approval_rows.h"
#include "sandyd/store/database.h"
#include "sandyd/store/masked_objects.h"
#include "sandyd/store/receipts.h"
#include "sandyd/store/remote_user_rows.h"
#include "sandyd/store/revocations.h"
#include "sandyd/store/script_cache.h"
#include "sandyd/store/tool_pins.h"

namespace sandy {

struct StoredSession {
  int64_t id;  // Never reused, unlike a name.
  v1::Session info;
};

struct RunOwner {
  uid_t uid;
  std::string user;
  std::optional<int64_t> session_id;
};

struct StoredRun {
  RunOwner owner;
  v1::Run run;
};

// Sessions and runs, in SQLite. Every lookup takes the owner, so none can cross between users.
class Store {
 public:
  static absl::StatusOr<std::unique_ptr<Store>> Open(const std::string& path);

  explicit Store(std::unique_ptr<Database> database)
      : database_(std::move(database)),
        scripts_(*database_),
        pins_(*database_),
        revocations_(*database_),
        masked_objects_(*database_),
        receipts_(*database_),
        approvals_(*database_),
        remote_users_(*database_) {}

  ScriptCache& scripts() { return scripts_; }
  ToolPins& pins() { return pins_; }
  Revocations& revocations() { return revocations_; }
  MaskedObjects& masked_objects() { return masked_objects_; }
  Receipts& receipts() { return receipts_; }
  ApprovalRows& approvals() { return approvals_; }
  RemoteUserRows& remote_users() { return remote_users_; }

  // Reads the whole database. DATA_LOSS if it is damaged.
  absl::Status Check(const std::stop_token& stop);

  // Gives its id. ALREADY_EXISTS if its owner has one of that name.
  absl::StatusOr<int64_t> AddSession(const v1::Session& session);
  absl::StatusOr<StoredSession> FindSession(uid_t owner, const SessionName& name);
  // Lists all users' sessions if `owner` is not set. A negative `limit` means no limit.
  absl::StatusOr<std::vector<StoredSession>> ListSessions(std::optional<uid_t> owner,
                                                          int64_t after_id = 0, int64_t limit = -1);
  absl::StatusOr<int64_t> CountSessions(uid_t owner);
  absl::Status SetSessionDirectory(int64_t id, const std::string& directory);
  // Deletes the session and its runs, and returns the ids of those runs.
  absl::StatusOr<std::vector<std::string>> DeleteSession(int64_t id);

  // Adds or replaces. NOT_FOUND if the session is gone.
  absl::Status SaveRun(const RunOwner& owner, const v1::Run& run);
  absl::StatusOr<v1::Run> FindRun(uid_t owner, const std::string& id);
  absl::StatusOr<std::vector<StoredRun>> RecentRuns(int64_t session_id, int64_t limit);
  absl::StatusOr<std::vector<StoredRun>> UnfinishedRuns();

  struct Page {
    std::vector<StoredRun> runs;  // Newest first.
    int64_t total = 0;
  };
  // Lists the finished runs in any of `phases`, or in every phase if `phases` is empty.
  absl::StatusOr<Page> FinishedRuns(uid_t owner, const std::set<int>& phases, int64_t since_ms,
                                    int64_t limit);

  using RunIds = std::vector<std::string>;
  absl::StatusOr<RunIds> AllRunIds();

  // NoteKept stores a finished run's size on disk, and KeptBytes returns each user's total.
  absl::Status NoteKept(const std::string& run_id, int64_t bytes);
  absl::StatusOr<std::map<uid_t, int64_t>> KeptBytes();

  // The Prune methods delete finished runs and return their ids. This one deletes all but the last
  // `keep` of the runs that have no session.
  absl::StatusOr<RunIds> PruneSessionless(uid_t owner, int64_t keep);
  // Deletes the oldest run that takes any space, other than `spared`.
  absl::StatusOr<RunIds> PruneOldest(uid_t owner, const std::string& spared);
  // Deletes up to `most` of the runs that finished before `time_ms`.
  absl::StatusOr<RunIds> PruneBefore(int64_t time_ms, int64_t most);

 private:
  // How much of each run to load. Lists omit the parts of a result that could keep them from
  // fitting in one message.
  enum class Detail { kWhole, kNoSnippet, kBrief };

  absl::StatusOr<std::vector<StoredSession>> SelectSessions(
      const std::string& clause, const std::vector<Database::Value>& parameters);
  absl::StatusOr<std::vector<StoredRun>> SelectRuns(const std::string& clause,
                                                    const std::vector<Database::Value>& parameters,
                                                    Detail detail);

  absl::StatusOr<RunIds> QueryIds(const std::string& sql,
                                  const std::vector<Database::Value>& parameters);

  const std::unique_ptr<Database> database_;
  ScriptCache scripts_;
  ToolPins pins_;
  Revocations revocations_;
  MaskedObjects masked_objects_;
  Receipts receipts_;
  ApprovalRows approvals_;
  RemoteUserRows remote_users_;
};

}  // namespace sandy
