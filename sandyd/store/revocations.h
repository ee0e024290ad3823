#pragma once

#include <sys/types.h>

#include <vector>

#include "sandy/v1/sandy.pb.h"
#include "sandyd/store/database.h"

namespace sandy {

// The users whom an operator has cut off. Thread-safe.
class Revocations {
 public:
  explicit Revocations(Database& database) : database_(database) {}

  // Stores the revocation and returns it, or returns the user's existing one. On return it is on
  // disk.
  absl::StatusOr<v1::Revocation> Add(const v1::Revocation& revocation);
  absl::Status Remove(uid_t uid);
  // Oldest first.
  absl::StatusOr<std::vector<v1::Revocation>> List();

 private:
  Database& database_;
};

}  // namespace sandy
