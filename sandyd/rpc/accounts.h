// The kernel's word on who is calling, and the host's names for it.
#pragma once

#include <compare>
#include <set>

#include "lib/base/status.h"
#include "policy/caller.h"

namespace sandy {

// The ids that a peer had when it connected.
struct PeerIds {
  uid_t uid;
  gid_t gid;
  std::set<gid_t> groups;  // With `gid`.
  auto operator<=>(const PeerIds&) const = default;
};

absl::StatusOr<PeerIds> ReadPeer(int socket);

// An id with no entry in the account database has no name. A lookup that fails is an error: going
// on without the name could skip a strict grant for a looser one.
absl::StatusOr<policy::Caller> NameCaller(const PeerIds& peer);

// From a name, or a uid in digits.
absl::StatusOr<uid_t> FindUser(const std::string& user);

// Who the user would be after logging in now. A uid with no account has no groups.
absl::StatusOr<policy::Caller> CallerAtLogin(uid_t uid);

}  // namespace sandy
