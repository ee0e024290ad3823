#include "lib/accounts/lookup.h"

#include <grp.h>
#include <pwd.h>

#include <climits>

#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::accounts {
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

}  // namespace

absl::StatusOr<std::optional<uid_t>> UidOf(const std::string& user) {
  return Lookup<uid_t>(getpwnam_r, user.c_str(), &passwd::pw_uid);
}

absl::StatusOr<std::optional<gid_t>> GidOf(const std::string& group) {
  return Lookup<gid_t>(getgrnam_r, group.c_str(), &::group::gr_gid);
}

absl::StatusOr<std::optional<std::string>> UserName(uid_t uid) {
  return Lookup<std::string>(getpwuid_r, uid, &passwd::pw_name);
}

absl::StatusOr<std::optional<std::string>> GroupName(gid_t gid) {
  return Lookup<std::string>(getgrgid_r, gid, &group::gr_name);
}

absl::StatusOr<std::optional<Login>> LoginOf(uid_t uid) {
  ASSIGN_OR_RETURN(const auto name, UserName(uid));
  ASSIGN_OR_RETURN(const auto gid, Lookup<gid_t>(getpwuid_r, uid, &passwd::pw_gid));
  if (!name || !gid) return std::nullopt;
  std::vector<gid_t> groups(NGROUPS_MAX);
  int count = NGROUPS_MAX;
  if (getgrouplist(name->c_str(), *gid, groups.data(), &count) < 0) {
    return absl::InternalError(Quote(*name) + " is in more groups than a process can be");
  }
  groups.resize(count);
  return Login{*name, *gid, std::move(groups)};
}

}  // namespace sandy::accounts
