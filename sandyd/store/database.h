#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "lib/base/status.h"

struct sqlite3;
struct sqlite3_stmt;

namespace sandy {

// A thread-safe SQLite connection. Values reach it only as bound parameters.
class Database {
 public:
  struct Blob {
    std::string bytes;
  };
  using Value = std::variant<int64_t, std::string, Blob>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t Integer(int column) const;
    std::string Bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  static absl::StatusOr<std::unique_ptr<Database>> Open(const std::string& path);
  // For reading only. A statement ends as CANCELLED once `stop` is requested.
  static absl::StatusOr<std::unique_ptr<Database>> OpenToRead(const std::string& path,
                                                              std::stop_token stop);

  const std::string& path() const { return path_; }

  // Returns a DATA_LOSS error that names the file and the remedy.
  absl::Status Damaged(absl::string_view finding) const;

  // Runs several statements that take no parameters.
  absl::Status Script(const std::string& sql);

  // Runs one statement. A broken UNIQUE constraint is ALREADY_EXISTS, and a broken FOREIGN KEY is
  // NOT_FOUND. A damaged file is DATA_LOSS, and one that another connection has locked is ABORTED.
  absl::Status Run(const std::string& sql, const std::vector<Value>& parameters = {},
                   const std::function<void(const Row&)>& on_row = nullptr);

 private:
  absl::Status Connect(const std::string& path, int flags);
  absl::Status Check(int result) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::string path_;
  std::stop_token stop_;
  absl::Mutex mutex_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_ ABSL_GUARDED_BY(mutex_){nullptr, nullptr};
};

}  // namespace sandy
