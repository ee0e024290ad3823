#include "sandyd/store/masked_objects.h"

#include "lib/base/time.h"

namespace sandy {
namespace {

// Rows with no session that are older than this have expired.
int64_t ExpiryMs() { return absl::ToUnixMillis(absl::Now() - absl::Hours(24)); }

}  // namespace

absl::Status MaskedObjects::Add(uid_t uid, const std::string& session,
                                const std::string& object_sha256) {
  RETURN_IF_ERROR(
      database_.Run("INSERT INTO masked_objects VALUES (?1, ?2, ?3, ?4) "
                    "ON CONFLICT (uid, session, object_sha256) DO UPDATE SET read_at_ms = ?4",
                    {uid, session, object_sha256, NowMs()}));
  return database_.Run(
      "DELETE FROM masked_objects WHERE rowid IN (SELECT rowid FROM masked_objects WHERE uid = ?1 "
      "ORDER BY read_at_ms, rowid "
      "LIMIT (SELECT max(objects - ?2, 0) FROM masked_object_counts WHERE uid = ?1))",
      {uid, most_per_user_});
}

absl::StatusOr<bool> MaskedObjects::Has(uid_t uid, const std::string& session,
                                        const std::string& object_sha256) {
  bool found = false;
  RETURN_IF_ERROR(database_.Run(
      "SELECT 1 FROM masked_objects WHERE uid = ? AND session IN (?, '') AND object_sha256 = ? "
      "AND (session != '' OR read_at_ms >= ?)",
      {uid, session, object_sha256, ExpiryMs()}, [&](const Database::Row&) { found = true; }));
  return found;
}

absl::Status MaskedObjects::DeleteExpired() {
  return database_.Run("DELETE FROM masked_objects WHERE session = '' AND read_at_ms < ?",
                       {ExpiryMs()});
}

}  // namespace sandy
