#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/names.h"
#include "sandy/v1/sandy.pb.h"
#include "sandyd/store/database.h"

namespace sandy {

struct StoredSession {
  int64_t id;  // Never reused, unlike a name.
  v1::Session info;
};

// Sessions and runs, in SQLite. Every lookup takes the owner, so none can cross between users.
class Store {
 public:
  static constexpr int64_t kSchemaVersion = 1;

  // Refuses a database that a later release wrote.
  static absl::StatusOr<std::unique_ptr<Store>> Open(const std::string& path);

  explicit Store(std::unique_ptr<Database> database) : database_(std::move(database)) {}

  // Gives its id. ALREADY_EXISTS if its owner has one of that name.
  absl::StatusOr<int64_t> AddSession(const v1::Session& session);
  absl::StatusOr<StoredSession> FindSession(uid_t owner, const SessionName& name);
  // Everyone's, if there is no `owner`.
  absl::StatusOr<std::vector<StoredSession>> ListSessions(std::optional<uid_t> owner);
  absl::StatusOr<int64_t> CountSessions(uid_t owner);
  // Gives the ids of the runs that went with it.
  absl::StatusOr<std::vector<std::string>> DeleteSession(int64_t id);

  // Adds or replaces. NOT_FOUND if the session is gone.
  absl::Status SaveRun(int64_t session_id, const v1::Run& run);
  absl::StatusOr<v1::Run> FindRun(uid_t owner, const std::string& id);
  absl::StatusOr<std::vector<v1::Run>> RecentRuns(int64_t session_id, int64_t limit);
  absl::StatusOr<std::vector<std::pair<StoredSession, v1::Run>>> UnfinishedRuns();

 private:
  absl::StatusOr<std::vector<StoredSession>> SelectSessions(
      const std::string& clause, const std::vector<Database::Value>& parameters);
  absl::StatusOr<std::vector<v1::Run>> SelectRuns(const std::string& clause,
                                                  const std::vector<Database::Value>& parameters);

  const std::unique_ptr<Database> database_;
};

}  // namespace sandy
