#pragma once

#include <memory>
#include <set>

#include "gateway/net/async.h"

namespace sandy::gateway {

class UpstreamConnection;

// The connections that carry a run's approved requests. Each stays open when its script goes, so
// that the outcome is known, but for no longer than kApprovedGraceTime after the run's end.
class ApprovedInFlight {
 public:
  explicit ApprovedInFlight(const Executor& executor) : grace_(executor) {}

  // Remove a connection before destroying it.
  void Add(UpstreamConnection& connection);
  void Remove(UpstreamConnection& connection);

  // The run has ended.
  void Close();

 private:
  using Connections = std::set<UpstreamConnection*>;

  const std::shared_ptr<Connections> connections_ = std::make_shared<Connections>();
  asio::steady_timer grace_;
};

}  // namespace sandy::gateway
