#pragma once

#include <sys/types.h>

namespace sandy {

// Whether the host lets some account act as `uid`, as /etc/subuid does, or that cannot be ruled
// out. It can block for ever if that account is in a directory, and other calls then wait behind
// it.
bool MayBeSubordinate(uid_t uid);

}  // namespace sandy
