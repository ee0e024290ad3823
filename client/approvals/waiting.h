// Waits for approvals to change. sandyd holds each call until one does, so nothing polls.
#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "client/approvals/steps.h"
#include "client/rpc/daemon.h"

namespace sandy::approvals {

// Gives `is_enough` the list, and then each later version of it. Returns OK once that returns true,
// `wait` is over, or `stop` is requested. It outlasts a restart of sandyd.
absl::Status Follow(const client::Daemon& daemon, v1::ListApprovalsRequest request,
                    absl::Duration wait, const std::stop_token& stop,
                    const std::function<bool(const List&)>& is_enough);

// Whether none is pending any longer, or one has been refused.
bool IsDecided(const List& approvals);

// Gives the approvals once they are decided, or else as they stand when the wait ends.
absl::StatusOr<List> AwaitDecision(const client::Daemon& daemon,
                                   const std::vector<std::string>& ids, absl::Duration wait,
                                   const std::stop_token& stop);

}  // namespace sandy::approvals
