#include "sandyd/rpc/accounts.h"

#include <grp.h>
#include <pwd.h>
#include <sys/socket.h>

#include <climits>
#include <optional>
#include <set>
#include <vector>

#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "policy/policy.h"

namespace sandy {
namespace {

// Calls one of the getpw*_r and getgr*_r functions, and takes one value from its entry, if any.
template <typename Value, typename Key, typename Entry, typename Field>
absl::StatusOr<std::optional<Value>> Lookup(int (*find)(Key, Entry*, char*, size_t, Entry**),
                                            Key key, Field Entry::* field) {
  for (std::vector<char> buffer(4 * kKiB);; buffer.resize(2 * buffer.size())) {
    Entry entry = {};
    Entry* found = nullptr;
    const int error = find(key, &entry, buffer.data(), buffer.size(), &found);
    if (error == ERANGE && buffer.size() < 16 * kMiB) continue;
    if (found != nullptr) return Value(entry.*field);
    // Some sources say ENOENT for an id that they do not have.
    if (error == 0 || error == ENOENT) return std::nullopt;
    return ErrnoError("look up an account", error);
  }
}

absl::StatusOr<std::set<gid_t>> PeerGroups(int socket) {
  socklen_t size = 0;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, nullptr, &size) < 0 && errno != ERANGE) {
    return ErrnoError("SO_PEERGROUPS");
  }
  std::vector<gid_t> groups(size / sizeof(gid_t));
  RETURN_IF_ERROR(
      Sys(getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size), "SO_PEERGROUPS"));
  return std::set<gid_t>(groups.begin(), groups.end());
}

}  // namespace

absl::StatusOr<PeerIds> ReadPeer(int socket) {
  ucred peer = {};
  socklen_t size = sizeof peer;
  RETURN_IF_ERROR(Sys(getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size), "SO_PEERCRED"));
  if (size != sizeof peer || peer.uid == static_cast<uid_t>(-1)) {
    return absl::InternalError("the connection carries no credentials");
  }
  ASSIGN_OR_RETURN(std::set<gid_t> gids, PeerGroups(socket));
  gids.insert(peer.gid);
  return PeerIds{peer.uid, peer.gid, std::move(gids)};
}

absl::StatusOr<policy::Caller> NameCaller(const PeerIds& peer) {
  std::vector<policy::Group> groups;
  for (const gid_t gid : peer.groups) {
    ASSIGN_OR_RETURN(auto name, Lookup<std::string>(getgrgid_r, gid, &group::gr_name));
    groups.push_back({gid, std::move(name)});
  }
  ASSIGN_OR_RETURN(auto name, Lookup<std::string>(getpwuid_r, peer.uid, &passwd::pw_name));
  return policy::Caller(peer.uid, peer.gid, std::move(name), std::move(groups));
}

absl::StatusOr<uid_t> FindUser(const std::string& user) {
  if (const std::optional<uint32_t> uid = policy::ParseId(user)) return *uid;
  ASSIGN_OR_RETURN(const std::optional<uid_t> uid,
                   Lookup<uid_t>(getpwnam_r, user.c_str(), &passwd::pw_uid));
  if (uid) return *uid;
  return absl::NotFoundError("there is no user named " + Quote(user));
}

absl::StatusOr<policy::Caller> CallerAtLogin(uid_t uid) {
  ASSIGN_OR_RETURN(const auto name, Lookup<std::string>(getpwuid_r, uid, &passwd::pw_name));
  ASSIGN_OR_RETURN(const auto gid, Lookup<gid_t>(getpwuid_r, uid, &passwd::pw_gid));
  if (!name || !gid) return NameCaller({uid, static_cast<gid_t>(-1), {}});
  std::vector<gid_t> groups(NGROUPS_MAX);
  int count = NGROUPS_MAX;
  if (getgrouplist(name->c_str(), *gid, groups.data(), &count) < 0) {
    return absl::InternalError(Quote(*name) + " is in more groups than a process can be");
  }
  return NameCaller({uid, *gid, {groups.begin(), groups.begin() + count}});
}

}  // namespace sandy
