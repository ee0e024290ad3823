#pragma once

#include <unistd.h>

#include "policy/caller.h"

namespace sandy::client {

// Whether this process is a remote user's shim. That runs in a jail on Sandy's host, where it has
// no network, no programs, and none of the files or logins of the user's own machine.
inline bool IsRemoteUser() { return policy::IsRemoteUid(geteuid()); }

}  // namespace sandy::client
