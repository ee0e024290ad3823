// The host's account database. A directory may be behind it, so any of these can block for ever:
// call them through a LookupPool. "No such account" may also mean that the directory is down.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "lib/base/status.h"

namespace sandy::accounts {

absl::StatusOr<std::optional<uid_t>> UidOf(const std::string& user);
absl::StatusOr<std::optional<gid_t>> GidOf(const std::string& group);
absl::StatusOr<std::optional<std::string>> UserName(uid_t uid);
absl::StatusOr<std::optional<std::string>> GroupName(gid_t gid);

// What a process of the user would have after logging in now.
struct Login {
  std::string name;
  gid_t gid;
  std::vector<gid_t> groups;  // With `gid`.
};
absl::StatusOr<std::optional<Login>> LoginOf(uid_t uid);

}  // namespace sandy::accounts
