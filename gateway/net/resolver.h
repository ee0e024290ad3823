#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gateway/net/async.h"
#include "lib/base/addresses.h"

namespace sandy::gateway {

// Looks up upstreams' names. getaddrinfo blocks and cannot be interrupted, so each name has a
// thread, and all who ask for it meanwhile share the answer. Must last as long as the process.
class Resolver {
 public:
  using Answer = absl::StatusOr<std::vector<Address>>;

  // One caller's pending lookup. A queued name is skipped if all its callers have dropped theirs.
  struct Lookup {
    explicit Lookup(const Executor& executor) : finished(executor) {}

    Signal finished;
    Answer answer = absl::DeadlineExceededError("the DNS lookup timed out");
  };

  explicit Resolver(Executor executor) : executor_(std::move(executor)) {}

  // `finished` is never notified before this returns.
  std::shared_ptr<Lookup> Start(const std::string& name);

 private:
  void StartQueued();
  // These two are called on a lookup's thread and on the event loop, in that order.
  void Deliver(const std::string& name, Answer answer);
  void Finish(const std::string& name, const Answer& answer);

  const Executor executor_;
  std::map<std::string, std::vector<std::weak_ptr<Lookup>>>
      askers_;  // Of queued and running names.
  std::deque<std::string> queued_;
  size_t running_ = 0;
};

}  // namespace sandy::gateway
