#pragma once

#include <sys/types.h>

#include <string>

#include "sandyd/store/database.h"

namespace sandy {

// Remembers which S3 objects each session has read with values masked. `session` is a session's
// name, and its rows are deleted with it. For runs with no session it is empty, and those rows last
// 24 hours. Thread-safe.
class MaskedObjects {
 public:
  static constexpr int64_t kMaxPerUser = 100'000;

  explicit MaskedObjects(Database& database, int64_t most_per_user = kMaxPerUser)
      : database_(database), most_per_user_(most_per_user) {}

  // Adding an object again renews it. Past the limit, the user's oldest is forgotten.
  absl::Status Add(uid_t uid, const std::string& session, const std::string& object_sha256);
  absl::StatusOr<bool> Has(uid_t uid, const std::string& session, const std::string& object_sha256);

  // Frees the space of the rows that have expired.
  absl::Status DeleteExpired();

 private:
  Database& database_;
  const int64_t most_per_user_;
};

}  // namespace sandy
