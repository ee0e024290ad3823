#include "sandyd/store/remote_user_rows.h"

namespace sandy {

absl::Status RemoteUserRows::Save(const RemoteUserRow& row) {
  RETURN_IF_ERROR(
      database_.Run("INSERT INTO remote_users VALUES (?, ?, ?, ?, ?) ON CONFLICT (issuer, subject) "
                    "DO UPDATE SET label = excluded.label, home_host = excluded.home_host",
                    {row.uid, row.issuer, row.subject, row.label, row.home_host}));
  // An ordinary commit can be lost in a power cut, while files with this uid survive.
  return database_.Run("PRAGMA wal_checkpoint(FULL)");
}

absl::StatusOr<std::vector<RemoteUserRow>> RemoteUserRows::List() {
  std::vector<RemoteUserRow> all;
  RETURN_IF_ERROR(database_.Run("SELECT * FROM remote_users", {}, [&](const Database::Row& row) {
    all.push_back({static_cast<uid_t>(row.Integer(0)), row.Bytes(1), row.Bytes(2), row.Bytes(3),
                   row.Bytes(4)});
  }));
  return all;
}

}  // namespace sandy
