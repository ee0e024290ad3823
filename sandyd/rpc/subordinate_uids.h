#pragma once

#include <sys/types.h>

namespace sandy {

// Returns true if `uid` is some account's subordinate uid (see /etc/subuid), or if that cannot be
// ruled out. It can block forever if that account is in a directory service, and other calls then
// wait behind it.
bool MayBeSubordinate(uid_t uid);

}  // namespace sandy
