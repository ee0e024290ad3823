#pragma once

#include <memory>
#include <vector>

#include "policy/accounts.h"

namespace sandy::policy {

// Keeps the ids of a policy's names up to date, and remembers each when its name stops resolving.
// No lookup runs on the caller's thread, and a name has one at a time. Thread-safe.
class NameResolver {
 public:
  NameResolver();

  // Looks all of them up now, and waits a few seconds at most.
  AccountIds Resolve(const std::vector<AccountName>& names);

  // Starts the lookups that are due, and gives what is known without waiting for them.
  AccountIds Poll(const std::vector<AccountName>& names);

  void ForgetAllBut(const std::vector<AccountName>& names);

 private:
  class State;
  std::shared_ptr<State> state_;  // Shared with the lookups, which may outlast this.
};

}  // namespace sandy::policy
