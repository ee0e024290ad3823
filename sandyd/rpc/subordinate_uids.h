#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

namespace sandy {

// Returns true if `uid` is some account's subordinate uid (see /etc/subuid), or if that cannot be
// ruled out. It can block forever if that account is in a directory service, and other calls then
// wait behind it.
bool MayBeSubordinate(uid_t uid);

// The accounts that can act as `uid`, since it is one of their subordinate uids. Returns nothing if
// that cannot be established. It can block in the same way.
std::optional<std::vector<uid_t>> OwnersOfSubordinate(uid_t uid);

}  // namespace sandy
