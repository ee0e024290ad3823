#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sandyd/gateway/run.h"
#include "sandyd/gateway/stream.h"

namespace sandy::gateway {

// The upstream side of one sandbox connection, and the only code that looks up or dials anything.
// No upstream connection is shared, so none can carry one run's bytes to another.
class Origin {
 public:
  explicit Origin(const Run& run) : run_(run) {}

  // Makes stream() a verified connection to `host`, which is the same on every call, or to the
  // run's endpoint override.
  Task<absl::Status> Open(const std::string& host);
  Stream& stream() { return *stream_; }

  // Ends the use that Open began. The connection is kept if `reusable`.
  void Release(bool reusable);

  // Fails the operation in progress and all later ones.
  void Close();

 private:
  struct Lookup;
  using Addresses = std::vector<Tcp::endpoint>;

  Task<absl::Status> Resolve(const Upstream& target, Addresses& addresses);
  Task<absl::Status> Dial(const Addresses& addresses);

  const Run& run_;
  std::unique_ptr<Stream> stream_;
  std::shared_ptr<Lookup> lookup_;
  Clock::time_point released_;
  bool closed_ = false;
};

}  // namespace sandy::gateway
