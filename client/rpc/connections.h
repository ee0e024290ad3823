// Connections to sandyd. Only daemon.cc needs these, and gRPC's headers with them.
#pragma once

#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "sandy/v1/sandy.grpc.pb.h"

namespace sandy::client {

// A connection to a listener that was checked to be root. gRPC is given the connected socket, so it
// never dials another.
struct Connection {
  UniqueFd socket;  // A second descriptor for the socket that gRPC owns.
  std::unique_ptr<v1::Sandy::Stub> stub;
};

// Lends each call a connection of its own, and keeps a few between calls. Any thread may use it.
class Connections {
 public:
  Connections(std::string path, size_t max_idle) : path_(std::move(path)), max_idle_(max_idle) {}

  // Returns a connection that sandyd has not closed. That is checked before a request is sent,
  // because afterwards nobody can tell whether sandyd acted on it. No request is ever retried.
  // If sandyd turns a new connection away, the error is sandyd's reason. `deadline` and `hang_up`
  // must be those of the call that follows.
  absl::StatusOr<Connection> Take(absl::Time deadline, const std::stop_token& hang_up = {});

  // Takes `connection` back, and translates how its call ended.
  // `hung_up` is whether this side cancelled it.
  absl::Status FinishCall(Connection connection, const grpc::Status& status, bool hung_up = false);

 private:
  const std::string path_;
  const size_t max_idle_;
  std::mutex mutex_;
  std::vector<Connection> idle_;
};

}  // namespace sandy::client
