#include "sandyd/store/integrity.h"

#include <filesystem>

#include "lib/base/crypto.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy {
namespace {

absl::Status RunCheck(Database& database, const char* pragma) {
  std::string finding;
  RETURN_IF_ERROR(
      database.Run(pragma, {}, [&](const Database::Row& row) { finding = row.Bytes(0); }));
  return finding == "ok" ? absl::OkStatus() : database.Damaged(finding);
}

// SQLite keeps no checksums and cannot detect a changed value, so this also checks the values.
absl::Status CheckAll(Database& database) {
  RETURN_IF_ERROR(RunCheck(database, "PRAGMA integrity_check(1)"));
  std::string finding;
  RETURN_IF_ERROR(database.Run("SELECT id, record FROM runs", {}, [&](const Database::Row& row) {
    if (!v1::Run().ParseFromString(row.Bytes(1)))
      finding = "the record of run " + row.Bytes(0) + " cannot be read";
  }));
  RETURN_IF_ERROR(
      database.Run("SELECT sha256, code FROM scripts", {}, [&](const Database::Row& row) {
        if (Sha256Hex(row.Bytes(1)) != row.Bytes(0))
          finding = "a cached script does not match its hash";
      }));
  return finding.empty() ? absl::OkStatus() : database.Damaged(finding);
}

}  // namespace

absl::Status CheckPages(Database& database) { return RunCheck(database, "PRAGMA quick_check(1)"); }

absl::Status CheckIntegrity(Database& in_use, const std::stop_token& stop) {
  if (std::error_code error; std::filesystem::file_size(in_use.path(), error) == 0 || error) {
    return in_use.Damaged("it is missing or empty");
  }
  ASSIGN_OR_RETURN(const auto own, Database::OpenToRead(in_use.path(), stop));
  // ABORTED if sandyd started on a full disk, because the database is then locked exclusively.
  // Checking through the connection in use would block every user.
  return CheckAll(*own);
}

}  // namespace sandy
