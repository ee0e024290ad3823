#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace sandy::policy {

struct Group {
  gid_t gid;
  bool operator==(const Group&) const = default;
};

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

  uid_t uid() const { return uid_; }
  gid_t gid() const { return gid_; }
  const std::optional<std::string>& name() const { return name_; }
  const std::vector<Group>& groups() const { return groups_; }

  // Whether this is one of the thousands of uids that another account can act as, with that
  // account's groups. A uid with an account of its own is not, as a directory's uids often overlap
  // those ranges.
  bool is_subordinate() const { return is_subordinate_; }

  // The account's name, or the uid in digits.
  std::string Label() const { return name_.value_or(std::to_string(uid_)); }

  bool operator==(const Caller&) const = default;

 private:
  uid_t uid_;
  gid_t gid_;
  std::optional<std::string> name_;
  std::vector<Group> groups_;
  bool is_subordinate_;
};

}  // namespace sandy::policy
