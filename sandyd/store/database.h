#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <variant>
#include <vector>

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

  // Runs several statements that take no parameters.
  absl::Status Script(const std::string& sql);

  // Runs one statement. A broken UNIQUE constraint is ALREADY_EXISTS, and a broken FOREIGN KEY is
  // NOT_FOUND.
  absl::Status Run(const std::string& sql, const std::vector<Value>& parameters = {},
                   const std::function<void(const Row&)>& on_row = nullptr);

 private:
  absl::Status Check(int result) const;

  std::mutex mutex_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, nullptr};
};

}  // namespace sandy
