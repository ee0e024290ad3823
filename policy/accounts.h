// Whom the names in a policy stand for.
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

// A directory that is down and an account that was deleted look alike. So an id whose name stops
// resolving gives access for a while longer, and after that only shows who the name is not.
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
