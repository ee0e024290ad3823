#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "sandyd/store/database.h"

namespace sandy {

struct RemoteUserRow {
  uid_t uid;
  std::string issuer;
  std::string subject;
  std::string label;
  std::string home_host;
};

// Everyone who has ever signed in with some role. Thread-safe.
class RemoteUserRows {
 public:
  explicit RemoteUserRows(Database& database) : database_(database) {}

  // Adds the row, or updates its label and home. On return it is on disk.
  absl::Status Save(const RemoteUserRow& row);
  absl::StatusOr<std::vector<RemoteUserRow>> List();

 private:
  Database& database_;
};

}  // namespace sandy
