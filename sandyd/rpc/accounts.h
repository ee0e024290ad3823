// The kernel's word on who is calling, and the host's names for it.
#pragma once

#include "lib/base/status.h"
#include "policy/caller.h"

namespace sandy {

// The credentials that the peer had when it connected. An id with no entry in the account database
// has no name. A lookup that fails is an error: going on without the name could skip a strict grant
// for a looser one.
absl::StatusOr<policy::Caller> IdentifyPeer(int socket);

// From a name, or a uid in digits.
absl::StatusOr<uid_t> FindUser(const std::string& user);

}  // namespace sandy
