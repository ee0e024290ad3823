// Sending a run's output and result to a client.
#pragma once

#include <functional>

#include "sandyd/runs/run.h"

namespace sandy {

struct RunFollower {
  std::function<bool(const v1::RunEvent&)> send;  // False once the client has left.
  std::function<bool()> has_left;
  absl::Time until = absl::InfiniteFuture();
};

// Both give CANCELLED if the follower leaves before the end.
absl::Status Follow(const Run& run, const RunFollower& follower);
absl::Status Replay(const v1::Run& finished, int output, const RunFollower& follower);

// The view of the run that is sent in a stream's first event.
v1::Run AcceptedView(const Run& run);

}  // namespace sandy
