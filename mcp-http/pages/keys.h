// The public keys with which anyone can verify a bundle. They are no secret, and need no sign-in.
#pragma once

#include <chrono>

#include <absl/synchronization/mutex.h>

#include "mcp-http/cluster/peers.h"

namespace sandy::front::pages {

http::Response KeysOfThisHost(const RequestContext& context);

// Asks the other hosts for one visitor at a time, and shares the answer with those who waited.
class KeysOfAllHosts {
 public:
  // Fails if any host does not give its keys, since that host's bundles would then seem forged.
  http::Response Get(const RequestContext& context, const Peers& peers);

 private:
  static http::Response Collect(const RequestContext& context, const Peers& peers);

  absl::Mutex mutex_;
  http::Response last_ ABSL_GUARDED_BY(mutex_);
  std::chrono::steady_clock::time_point stale_at_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy::front::pages
