#include "sandyd/store/revocations.h"

namespace sandy {
namespace {

v1::Revocation FromRow(const Database::Row& row) {
  v1::Revocation revocation;
  revocation.set_uid(row.Integer(0));
  revocation.set_user(row.Bytes(1));
  revocation.set_revoked_by(row.Bytes(2));
  revocation.set_revoked_at_ms(row.Integer(3));
  return revocation;
}

}  // namespace

absl::StatusOr<v1::Revocation> Revocations::Add(const v1::Revocation& revocation) {
  v1::Revocation stored;
  // The update changes nothing, and is there so that an earlier row is returned.
  RETURN_IF_ERROR(database_.Run(
      "INSERT INTO revocations VALUES (?, ?, ?, ?) ON CONFLICT (uid) DO UPDATE SET user = user "
      "RETURNING *",
      {revocation.uid(), revocation.user(), revocation.revoked_by(), revocation.revoked_at_ms()},
      [&](const Database::Row& row) { stored = FromRow(row); }));
  // An ordinary commit can be lost in a power cut, which would let the user back in.
  RETURN_IF_ERROR(database_.Run("PRAGMA wal_checkpoint(FULL)"));
  return stored;
}

absl::Status Revocations::Remove(uid_t uid) {
  return database_.Run("DELETE FROM revocations WHERE uid = ?", {uid});
}

absl::StatusOr<std::vector<v1::Revocation>> Revocations::List() {
  std::vector<v1::Revocation> all;
  RETURN_IF_ERROR(database_.Run("SELECT * FROM revocations ORDER BY revoked_at_ms, uid", {},
                                [&](const Database::Row& row) { all.push_back(FromRow(row)); }));
  return all;
}

}  // namespace sandy
