#include "sandyd/runs/follow.h"

#include <algorithm>

#include <absl/time/clock.h>

#include "sandyd/runs/output_file.h"

namespace sandy {
namespace {

// gRPC's blocking API does not signal that a client has left, so followers poll at this interval.
constexpr absl::Duration kFollowerCheckInterval = absl::Milliseconds(100);

// `await` waits a little for news of the run, and gives its state.
absl::Status Stream(int output, const std::function<v1::Run()>& await, const v1::Run& first,
                    const RunFollower& follower) {
  v1::RunEvent event;
  *event.mutable_accepted() = first;
  bool present = follower.send(event);
  for (uint64_t offset = 0; present; present = !follower.has_left()) {
    // The state is read before the output, so a finished run's output is all there.
    const v1::Run view = await();
    RETURN_IF_ERROR(ReadOutput(output, offset, [&](const v1::Output& chunk) {
      *event.mutable_output() = chunk;
      return follower.send(event);
    }));
    if (!view.has_result() && absl::Now() < follower.until) continue;
    *(view.has_result() ? event.mutable_finished() : event.mutable_unfinished()) = view;
    if (follower.send(event)) return absl::OkStatus();
  }
  return absl::CancelledError("the client left");
}

}  // namespace

v1::Run AcceptedView(const Run& run) {
  v1::Run view = run.View();
  view.mutable_client_sources()->Assign(run.client_sources().begin(), run.client_sources().end());
  return view;
}

absl::Status Follow(const Run& run, const RunFollower& follower) {
  uint64_t seen = 0;
  std::map<std::string, uint64_t> told;
  const auto await = [&] {
    seen = run.WaitForChange(seen, std::min(kFollowerCheckInterval, follower.until - absl::Now()));
    for (const auto& [source, number] : run.Wanted()) {
      if (std::exchange(told[source], number) == number) continue;
      v1::RunEvent event;
      event.set_wanted(source);
      follower.send(event);  // If the client has left, Stream finds that out.
    }
    return run.View();
  };
  return Stream(run.output_fd(), await, AcceptedView(run), follower);
}

absl::Status Replay(const v1::Run& finished, int output, const RunFollower& follower) {
  return Stream(output, [&] { return finished; }, finished, follower);
}

}  // namespace sandy
