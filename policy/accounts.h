// The uids and gids that a policy's user and group names resolve to.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace sandy::policy {

// An entry of `users`, `groups`, `operators` or `readers` that is not an id.
struct AccountName {
  enum class Kind { kUser, kGroup };

  // For example: group "sandy"
  std::string Describe() const;
  auto operator<=>(const AccountName&) const = default;

  Kind kind;
  std::string name;
};

// A directory outage looks the same as a deleted account. So when a name stops resolving, its last
// id still gives access for a while. Once expired, the id gives no access, and serves only to rule
// out callers who have a different id.
struct ResolvedId {
  enum class State { kCurrent, kRemembered, kExpired };

  bool operator==(const ResolvedId&) const = default;

  uint32_t id;
  State state = State::kCurrent;
};

// The state of an id that was last confirmed `age` ago.
ResolvedId::State StateOfId(bool last_lookup_found_it, std::chrono::nanoseconds age);

// A name that has never resolved is absent.
using AccountIds = std::map<AccountName, ResolvedId>;

// What decides access besides the policy's text.
struct Accounts {
  bool operator==(const Accounts&) const = default;

  AccountIds ids;
  std::set<uid_t> revoked;
};

// Directories accept several spellings of one account: Dana, dana@corp.example and CORP\dana.
bool MayBeSameAccount(const std::string& a, const std::string& b);

}  // namespace sandy::policy
