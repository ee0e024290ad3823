#pragma once

#include <sys/types.h>

#include <vector>

#include "lib/base/status.h"

namespace sandy::spawn {

// Switches permanently to these ids, empties all five capability sets, sets no-new-privs, and
// verifies the result. Other processes of the new uid cannot trace this one.
absl::Status BecomeUser(uid_t uid, gid_t gid, const std::vector<gid_t>& groups);

inline absl::Status BecomeJailUser(uid_t id) { return BecomeUser(id, id, {}); }

}  // namespace sandy::spawn
