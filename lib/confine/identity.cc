#include "lib/confine/identity.h"

#include <grp.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <memory>

namespace sandy::spawn {
namespace {

using Capabilities = std::unique_ptr<std::remove_pointer_t<cap_t>, int (*)(void*)>;

absl::Status Verify(uid_t uid, gid_t gid, size_t group_count, cap_t none) {
  std::array<uid_t, 3> uids = {};
  std::array<gid_t, 3> gids = {};
  RETURN_IF_ERROR(Sys(getresuid(uids.data(), &uids[1], &uids[2]), "getresuid"));
  RETURN_IF_ERROR(Sys(getresgid(gids.data(), &gids[1], &gids[2]), "getresgid"));
  const Capabilities held(cap_get_proc(), cap_free);
  const bool dropped = uids == std::array{uid, uid, uid} && gids == std::array{gid, gid, gid} &&
                       getgroups(0, nullptr) == static_cast<int>(group_count) && held &&
                       cap_compare(held.get(), none) == 0;
  return dropped ? absl::OkStatus() : absl::InternalError("privileges remain after dropping them");
}

}  // namespace

absl::Status BecomeUser(uid_t uid, gid_t gid, const std::vector<gid_t>& groups) {
  // The bounding set goes first, while CAP_SETPCAP is still held.
  for (cap_value_t capability = 0; capability < cap_max_bits(); ++capability) {
    RETURN_IF_ERROR(Sys(cap_drop_bound(capability), "empty the bounding set"));
  }
  RETURN_IF_ERROR(Sys(cap_reset_ambient(), "empty the ambient set"));
  RETURN_IF_ERROR(Sys(setgroups(groups.size(), groups.data()), "setgroups"));
  RETURN_IF_ERROR(Sys(setresgid(gid, gid, gid), "setresgid"));
  RETURN_IF_ERROR(Sys(setresuid(uid, uid, uid), "setresuid"));
  RETURN_IF_ERROR(Sys(prctl(PR_SET_DUMPABLE, 0), "forbid tracing"));

  // Changing uid does not clear the inheritable set, and clears no set if the new uid is root.
  const Capabilities none(cap_init(), cap_free);
  RETURN_IF_ERROR(Sys(none ? cap_set_proc(none.get()) : -1, "drop capabilities"));
  RETURN_IF_ERROR(Sys(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no-new-privs"));
  return Verify(uid, gid, groups.size(), none.get());
}

}  // namespace sandy::spawn
