#include "sandyd/rpc/accounts.h"

#include <sys/socket.h>

#include <optional>
#include <set>
#include <vector>

#include "lib/accounts/lookup.h"
#include "lib/accounts/lookup_pool.h"
#include "lib/base/text.h"
#include "policy/policy.h"

namespace sandy {
namespace {

constexpr std::chrono::milliseconds kLookupTimeout(5000);
constexpr std::chrono::milliseconds kLabelLookupTimeout(500);
constexpr size_t kMaxNameBytes = 256;

// Separate from the pools for policy names and caller names, so that none can use up another's
// threads.
const accounts::LookupPool& OperatorsLookups() {
  static const accounts::LookupPool pool(/*most_threads=*/16, /*most_waiting=*/64);
  return pool;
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

policy::Caller PeerIds::Named(std::optional<std::string> name, bool in_subordinate_range) const {
  std::vector<policy::Group> all;
  all.reserve(groups.size());
  for (const gid_t group : groups) all.push_back({group});
  return {uid, gid, std::move(name), std::move(all), in_subordinate_range};
}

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

absl::StatusOr<uid_t> FindLocalUser(const std::string& user) {
  if (const std::optional<uint32_t> uid = policy::ParseId(user)) return *uid;
  if (user.empty() || user.size() > kMaxNameBytes || Printable(user) != user) {
    return absl::InvalidArgumentError(Quote(user) + " is neither a user's name nor a uid");
  }
  const auto uid = OperatorsLookups().Await<std::optional<uid_t>>(
      kLookupTimeout, [user] { return accounts::UidOf(user); });
  RETURN_IF_ERROR(Annotate(uid.status(), "cannot look up " + Quote(user) + "; give a uid instead"));
  if (uid->has_value()) return **uid;
  return absl::NotFoundError(
      "there is no user named " + Quote(user) +
      "; if the directory is down, give a uid instead, and for a remote user, oidc:NAME");
}

absl::StatusOr<policy::Caller> CallerAtLogin(uid_t uid) {
  ASSIGN_OR_RETURN(const std::optional<accounts::Login> login,
                   OperatorsLookups().Await<std::optional<accounts::Login>>(
                       kLookupTimeout, [uid] { return accounts::LoginOf(uid); }));
  if (!login) return PeerIds{uid, static_cast<gid_t>(-1), {}}.Named(std::nullopt);
  return PeerIds{uid, login->gid, {login->groups.begin(), login->groups.end()}}.Named(login->name);
}

std::string LabelOf(uid_t uid) {
  const auto name = OperatorsLookups().Await<std::optional<std::string>>(
      kLabelLookupTimeout, [uid] { return accounts::UserName(uid); });
  return name.value_or(std::nullopt).value_or(std::to_string(uid));
}

}  // namespace sandy
