// The kernel's word on who is calling, and the accounts that operators ask about.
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
  std::set<gid_t> groups;  // With `gid`.
};

absl::StatusOr<PeerIds> ReadPeer(int socket);

// The rest wait a few seconds at most for the directory, and are then UNAVAILABLE.

// From a name, or from a uid in digits, which needs no directory.
absl::StatusOr<uid_t> FindUser(const std::string& user);

// Who the user would be after logging in now. A uid with no account has no groups.
absl::StatusOr<policy::Caller> CallerAtLogin(uid_t uid);

// The account's name if it can be had at once, or else the uid in digits.
std::string LabelOf(uid_t uid);

}  // namespace sandy
