#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sandyd/gateway/destination.h"
#include "sandyd/gateway/run.h"
#include "sandyd/gateway/stream.h"

namespace sandy::gateway {

// The upstream side of one sandbox connection, and the only code that looks up or dials anything.
// No upstream connection is shared, so none can carry one run's bytes to another.
class Origin {
 public:
  explicit Origin(Run& run) : run_(run) {}

  // Makes stream() a connection along `way`. One that was kept serves only the very same way.
  // PERMISSION_DENIED if the address rule forbids it.
  Task<absl::Status> Open(const Way& way);
  Stream& stream() { return *stream_; }

  // Ends the use that Open began. The connection is kept if `reusable`.
  void Release(bool reusable);

  // Fails the operation in progress and all later ones.
  void Close();

 private:
  struct Lookup;
  using Addresses = std::vector<Tcp::endpoint>;

  Task<absl::Status> Reach(const Upstream& target);
  Task<absl::Status> Tunnel(const Upstream& target);
  Task<absl::Status> Resolve(const Upstream& target, Addresses& addresses);
  Task<absl::Status> Dial(const Addresses& addresses);

  Run& run_;
  Way way_;
  std::unique_ptr<Stream> stream_;
  std::shared_ptr<Lookup> lookup_;
  Clock::time_point released_;
  bool closed_ = false;
};

}  // namespace sandy::gateway
