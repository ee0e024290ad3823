#pragma once

#include <sys/types.h>

#include <vector>

#include "lib/base/status.h"

namespace sandy::spawn {

// Takes these ids for good, with all five capability sets empty and no-new-privs set, and reads the
// result back. The process cannot be traced by its new uid.
absl::Status BecomeUser(uid_t uid, gid_t gid, const std::vector<gid_t>& groups);

inline absl::Status BecomeJailUser(uid_t id) { return BecomeUser(id, id, {}); }

}  // namespace sandy::spawn
