#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <memory>

#include "lib/base/status.h"

namespace sandy::accounts {

// Runs lookups on a bounded number of threads, which exist only while there is work. A lookup
// cannot be cancelled, so nothing ever joins these threads, and a lookup must own all that it uses.
// Thread-safe.
class LookupPool {
 public:
  LookupPool(size_t most_threads, size_t most_waiting);

  // Returns at once. Gives false, and drops the lookup, if there is no room for it.
  bool Start(std::function<void()> lookup) const;

  // Returns the result of `lookup`, or UNAVAILABLE if there is no room for it or it times out.
  template <typename Value>
  absl::StatusOr<Value> Await(std::chrono::milliseconds timeout,
                              std::function<absl::StatusOr<Value>()> lookup) const {
    const auto answer = std::make_shared<std::promise<absl::StatusOr<Value>>>();
    auto future = answer->get_future();
    if (Start([answer, lookup = std::move(lookup)] { answer->set_value(lookup()); }) &&
        future.wait_for(timeout) == std::future_status::ready) {
      return future.get();
    }
    return absl::UnavailableError("the host's directory of accounts does not answer");
  }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace sandy::accounts
