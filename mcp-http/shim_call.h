#pragma once

#include <functional>
#include <stop_token>

#include "client/rpc/daemon.h"
#include "sandy/internal/shim.pb.h"

namespace sandy::front {

struct ShimOutcome {
  absl::Status status;  // sandyd's failure, or else the shim's.
  bool has_started;     // If not, the shim never got the request.
};

// Has the user's shim on this host answer `request`. `on_reply` gets each reply but the last, on
// this thread, and gives false to hang up. That, like `hang_up`, cancels the request.
ShimOutcome CallShim(const client::Daemon& daemon, const v1::RemoteUser& user,
                     const shim::Request& request,
                     const std::function<bool(const shim::Reply&)>& on_reply,
                     const std::stop_token& hang_up);

}  // namespace sandy::front
