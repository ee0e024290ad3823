#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include "lib/base/status.h"

namespace sandy {

// Looks up the account names of connecting users in the background, and caches them briefly.
class CallerNames {
 public:
  static absl::StatusOr<CallerNames> Create();

  struct Answer {
    bool is_worth_waiting;  // A lookup began just now. Ask again when `wake_fd` is readable.
    std::optional<std::string> name;
    bool may_be_subordinate;  // True until a lookup has shown otherwise.
  };
  // Never blocks.
  Answer Ask(uid_t uid);

  // Readable from when a lookup ends until ClearWake.
  int wake_fd() const;
  void ClearWake();

 private:
  struct State;
  explicit CallerNames(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;  // Shared with the lookups, which may outlast this.
};

}  // namespace sandy
