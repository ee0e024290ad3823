#pragma once

#include <memory>

#include <absl/time/time.h>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace grpc {
class Service;
}

namespace sandy {

// A gRPC server with no port of its own, which serves the connections that it is handed. gRPC
// cannot tell who is on a Unix socket, so sandyd keeps one of these for each identity.
class ChannelServer {
 public:
  static constexpr int kUsualThreads = 512;

  // Each call in progress has a thread.
  static absl::StatusOr<std::unique_ptr<ChannelServer>> Start(
      std::shared_ptr<grpc::Service> service, int max_threads = kUsualThreads);

  // Cancels the calls in progress, and waits for them.
  virtual ~ChannelServer() = default;

  // The same, but first gives them until `deadline` to finish.
  virtual void Close(absl::Time deadline) = 0;

  // `connection` must be non-blocking.
  virtual void Serve(UniqueFd connection) = 0;
};

}  // namespace sandy
