#include "sandyd/runs/supervisor.h"

#include <poll.h>

#include <algorithm>
#include <array>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/time.h"
#include "sandyd/runs/result.h"

namespace sandy {
namespace {

constexpr absl::Duration kMemorySampleInterval = absl::Milliseconds(250);
constexpr int kSignalled = 128;

// Moves a sandbox's output into its run.
class OutputPump {
 public:
  OutputPump(Run& run, const Sandbox& sandbox)
      : run_(run), fds_{sandbox.stdout_fd(), sandbox.stderr_fd()} {}

  // Negative, which poll ignores, once that stream has ended.
  int fd(size_t index) const { return fds_[index]; }

  // One read from each stream. Gives whether there was anything.
  bool Step() {
    const bool printed = Read(fds_[0], v1::Output::STDOUT);
    return Read(fds_[1], v1::Output::STDERR) || printed;
  }

  // V8 can give up on an allocation before the cgroup's limit is reached, and says so only here.
  bool saw_heap_exhaustion() const { return saw_heap_exhaustion_; }

 private:
  bool Read(int& fd, v1::Output::Stream stream) {
    const ssize_t count = fd < 0 ? -1 : read(fd, buffer_.data(), buffer_.size());
    if (count == 0) fd = -1;
    if (count <= 0) return false;
    const absl::string_view data(buffer_.data(), count);
    saw_heap_exhaustion_ |=
        stream == v1::Output::STDERR && absl::StrContains(data, "JavaScript heap out of memory");
    run_.Print(stream, data);
    return true;
  }

  Run& run_;
  std::array<int, 2> fds_;
  std::string buffer_ = std::string(64 * kKiB, '\0');
  bool saw_heap_exhaustion_ = false;
};

// Returns when the sandbox has ended or the run has been stopped.
absl::Status Watch(Run& run, const RunOrder& order, absl::Time deadline, Sandbox& sandbox,
                   GatewayLink& gateway, OutputPump& pump) {
  absl::Time next_sample = absl::Now();
  while (true) {
    run.Acknowledge();
    if (const auto renewal = run.TakeRenewal()) RETURN_IF_ERROR(gateway.Renew(*renewal));
    const absl::Time now = absl::Now();
    if (now >= deadline) {
      run.Stop(MakeResult(v1::RunResult::TIMEOUT,
                          "the script timed out after " + absl::FormatDuration(order.timeout)));
    }
    if (run.stop_reason()) return absl::OkStatus();
    if (now >= next_sample) {
      run.SetMemory(sandbox.MemoryBytes());
      next_sample = now + kMemorySampleInterval;
    }

    std::array<pollfd, 4> events = {{{sandbox.exit_fd(), POLLIN},
                                     {run.wake_fd(), POLLIN},
                                     {pump.fd(0), POLLIN},
                                     {pump.fd(1), POLLIN}}};
    const int timeout = PollTimeout(std::min(deadline, next_sample));
    RETURN_IF_ERROR(Sys(TEMP_FAILURE_RETRY(poll(events.data(), events.size(), timeout)), "poll"));
    if (events[0].revents != 0) return absl::OkStatus();
    pump.Step();
  }
}

v1::RunResult Interpret(const SandboxExit& exit, bool heap_exhausted, const v1::Limits& limits) {
  if (exit.output_full) {
    return MakeResult(
        v1::RunResult::LIMIT_EXCEEDED,
        absl::StrCat("the output folder grew past ", limits.output_mb(),
                     " MB, which is the grant's limits.output_mb, or was made unreadable"));
  }
  if ((exit.out_of_memory && exit.exit_code != 0) ||
      (heap_exhausted && exit.exit_code > kSignalled)) {
    return MakeResult(v1::RunResult::OUT_OF_MEMORY,
                      absl::StrCat("the script ran out of memory: the grant's limits.memory_mb is ",
                                   limits.memory_mb(), "; stream or page through large results"));
  }
  return ResultOfExit(exit.exit_code);
}

}  // namespace

absl::StatusOr<v1::RunResult> Supervise(Run& run, const RunOrder& order, const guest::Job& job,
                                        Sandbox& sandbox, GatewayLink& gateway) {
  const absl::Time deadline = After(order.timeout);
  run.SetMemory(sandbox.MemoryBytes());
  run.SetState(v1::Run::RUNNING);
  // This fails if Node has died or is too slow, and the watch below then finds which.
  sandbox.program().Send(job, deadline).IgnoreError();

  OutputPump pump(run, sandbox);
  const absl::Status watched = Watch(run, order, deadline, sandbox, gateway, pump);
  ASSIGN_OR_RETURN(const SandboxExit exit, sandbox.End());
  while (pump.Step()) {
  }
  RETURN_IF_ERROR(watched);
  return Interpret(exit, pump.saw_heap_exhaustion(), order.grant.limits());
}

}  // namespace sandy
