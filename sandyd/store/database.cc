#include "sandyd/store/database.h"

#include <sqlite3.h>

#include <absl/strings/str_cat.h>

#include "lib/base/text.h"

namespace sandy {
namespace {

int Bind(sqlite3_stmt* statement, int index, int64_t value) {
  return sqlite3_bind_int64(statement, index, value);
}
int Bind(sqlite3_stmt* statement, int index, const std::string& text) {
  return sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_STATIC,
                             SQLITE_UTF8);
}
int Bind(sqlite3_stmt* statement, int index, const Database::Blob& blob) {
  return sqlite3_bind_blob64(statement, index, blob.bytes.data(), blob.bytes.size(), SQLITE_STATIC);
}

}  // namespace

int64_t Database::Row::Integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string Database::Row::Bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return data == nullptr ? "" : std::string(data, sqlite3_column_bytes(statement_, column));
}

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const std::string& path) {
  auto database = std::make_unique<Database>();
  RETURN_IF_ERROR(database->Connect(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE));
  return database;
}

absl::StatusOr<std::unique_ptr<Database>> Database::OpenToRead(const std::string& path,
                                                               std::stop_token stop) {
  constexpr int kStepsBetweenLooks = 10'000;
  auto database = std::make_unique<Database>();
  RETURN_IF_ERROR(database->Connect(path, SQLITE_OPEN_READONLY));
  database->stop_ = std::move(stop);
  const auto is_stopped = [](void* token) {
    return static_cast<std::stop_token*>(token)->stop_requested() ? 1 : 0;
  };
  const absl::MutexLock lock(&database->mutex_);
  sqlite3_progress_handler(database->connection_.get(), kStepsBetweenLooks, is_stopped,
                           &database->stop_);
  return database;
}

absl::Status Database::Connect(const std::string& path, int flags) {
  path_ = path;
  sqlite3* connection = nullptr;
  const int result =
      sqlite3_open_v2(path.c_str(), &connection, flags | SQLITE_OPEN_EXRESCODE, nullptr);
  const absl::MutexLock lock(&mutex_);
  connection_ = {connection, sqlite3_close};
  return Check(result);
}

absl::Status Database::Damaged(absl::string_view finding) const {
  return absl::DataLossError(absl::StrCat(path_, " is damaged (", Printable(finding),
                                          "); with sandyd stopped, restore it from a backup, or "
                                          "move it and the folder runs aside to start "
                                          "with no sessions, cached scripts or revocations"));
}

absl::Status Database::Script(const std::string& sql) {
  const absl::MutexLock lock(&mutex_);
  return Check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

absl::Status Database::Run(const std::string& sql, const std::vector<Value>& parameters,
                           const std::function<void(const Row&)>& on_row) {
  const absl::MutexLock lock(&mutex_);
  sqlite3_stmt* statement = nullptr;
  RETURN_IF_ERROR(
      Check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr)));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
  int index = 0;
  for (const Value& parameter : parameters) {
    RETURN_IF_ERROR(Check(
        std::visit([&](const auto& value) { return Bind(statement, ++index, value); }, parameter)));
  }
  int result = SQLITE_OK;
  while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
    if (on_row) on_row(Row(statement));
  }
  return Check(result);
}

absl::Status Database::Check(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE) return absl::OkStatus();
  const std::string message = absl::StrCat("state database: ", sqlite3_errmsg(connection_.get()));
  if (result == SQLITE_CONSTRAINT_UNIQUE) return absl::AlreadyExistsError(message);
  if (result == SQLITE_CONSTRAINT_FOREIGNKEY) return absl::NotFoundError(message);
  const int kind = result & 0xFF;
  if (kind == SQLITE_CORRUPT || kind == SQLITE_NOTADB || result == SQLITE_IOERR_READ ||
      result == SQLITE_IOERR_CORRUPTFS) {
    return Damaged(sqlite3_errmsg(connection_.get()));
  }
  if (kind == SQLITE_BUSY) return absl::AbortedError(message);
  if (kind == SQLITE_INTERRUPT) return absl::CancelledError(message);
  return absl::InternalError(message);
}

}  // namespace sandy
