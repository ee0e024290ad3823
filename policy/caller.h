#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace sandy::policy {

struct Group {
  gid_t gid;
  bool operator==(const Group&) const = default;
};

// What a remote user's token said of them.
struct SignIn {
  bool operator==(const SignIn&) const = default;

  std::string issuer;
  std::string subject;
  std::set<std::string> groups;
};

// Remote users' uids lie above the ranges that systemd, SSSD and FreeIPA assign by default.
inline constexpr uid_t kFirstRemoteUid = 0x78000000;
inline constexpr uid_t kRemoteUids = 0x06000000;
inline bool IsRemoteUid(uid_t uid) { return uid - kFirstRemoteUid < kRemoteUids; }

// Who is on the other end of a connection. There is no default value, so no failed lookup can pass
// for root.
class Caller {
 public:
  // `groups` holds the primary group too. There is no `name` if the account did not resolve.
  Caller(uid_t uid, gid_t gid, std::optional<std::string> name, std::vector<Group> groups,
         bool in_subordinate_range = false)
      : uid_(uid),
        gid_(gid),
        name_(std::move(name)),
        groups_(std::move(groups)),
        is_subordinate_(in_subordinate_range && !name_) {}

  // A remote user is in no local group.
  static Caller Remote(uid_t uid, std::string label, SignIn sign_in, std::string root_folder = "") {
    Caller caller(uid, uid, std::move(label), {});
    caller.sign_in_ = std::move(sign_in);
    caller.root_folder_ = std::move(root_folder);
    return caller;
  }

  uid_t uid() const { return uid_; }
  gid_t gid() const { return gid_; }
  const std::optional<std::string>& name() const { return name_; }
  const std::vector<Group>& groups() const { return groups_; }
  // Absent for a local user.
  const std::optional<SignIn>& sign_in() const { return sign_in_; }
  // The host's folder that stands for "/" in a remote user's paths. Empty for a local user.
  const std::string& root_folder() const { return root_folder_; }

  // Whether this is one of the thousands of uids that another account can act as, with that
  // account's groups. A uid with an account of its own is not, as a directory's uids often overlap
  // those ranges.
  bool is_subordinate() const { return is_subordinate_; }

  // The account's name, or the uid in digits. A remote user's starts with "oidc:".
  std::string Label() const { return name_.value_or(std::to_string(uid_)); }

  bool operator==(const Caller&) const = default;

 private:
  uid_t uid_;
  gid_t gid_;
  std::optional<std::string> name_;
  std::vector<Group> groups_;
  bool is_subordinate_;
  std::optional<SignIn> sign_in_;
  std::string root_folder_;
};

// No local account can be named so, since /etc/passwd separates its fields with colons.
inline constexpr const char* kRemoteLabelPrefix = "oidc:";

}  // namespace sandy::policy
