// Reads a peer's identity from the kernel, and looks up the accounts that operators ask about.
#pragma once

#include <set>

#include "lib/base/status.h"
#include "policy/caller.h"

namespace sandy {

// The ids that a peer had when it connected.
struct PeerIds {
  policy::Caller Named(std::optional<std::string> name, bool in_subordinate_range = false) const;

  uid_t uid;
  gid_t gid;
  std::set<gid_t> groups;  // Includes `gid`.
};

absl::StatusOr<PeerIds> ReadPeer(int socket);

// The functions below wait at most a few seconds for the directory service, and then fail as
// UNAVAILABLE.

// Accepts a name or a numeric uid. A numeric uid needs no lookup.
absl::StatusOr<uid_t> FindLocalUser(const std::string& user);

// Who the user would be after logging in now. A uid with no account has no groups.
absl::StatusOr<policy::Caller> CallerAtLogin(uid_t uid);

// The account's name if it can be had at once, or else the uid in digits.
std::string LabelOf(uid_t uid);

}  // namespace sandy
