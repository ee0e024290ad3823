#include "sandyd/runs/supervisor.h"

#include <poll.h>

#include <algorithm>
#include <array>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "sandyd/runs/result.h"

namespace sandy {
namespace {

constexpr absl::Duration kSampleInterval = absl::Milliseconds(250);
// Sample more often if the output folder is a copy, since the script then writes directly to
// sandyd's disk.
constexpr absl::Duration kCopySampleInterval = absl::Milliseconds(20);
constexpr int kSignalled = 128;
constexpr const char* kStillBusy =
    "; it had returned, but left something going, such as an interval or a watch";

// Moves a sandbox's output into its run.
class OutputPump {
 public:
  OutputPump(Run& run, const Runtime& runtime, const Sandbox& sandbox)
      : run_(run), runtime_(runtime), fds_{sandbox.stdout_fd(), sandbox.stderr_fd()} {}

  // Negative, which poll ignores, once that stream has ended.
  int fd(size_t index) const { return fds_[index]; }

  // One read from each stream. Gives whether there was anything.
  bool Step() {
    const bool printed = Read(fds_[0], v1::Output::STDOUT);
    return Read(fds_[1], v1::Output::STDERR) || printed;
  }

  bool saw_heap_exhaustion() const { return saw_heap_exhaustion_; }

 private:
  bool Read(int& fd, v1::Output::Stream stream) {
    const ssize_t count = fd < 0 ? -1 : read(fd, buffer_.data(), buffer_.size());
    if (count == 0) fd = -1;
    if (count <= 0) return false;
    const absl::string_view data(buffer_.data(), count);
    saw_heap_exhaustion_ |= stream == v1::Output::STDERR && runtime_.ReportsOutOfMemory(data);
    run_.Print(stream, data);
    return true;
  }

  Run& run_;
  const Runtime& runtime_;
  std::array<int, 2> fds_;
  std::string buffer_ = std::string(64 * kKiB, '\0');
  bool saw_heap_exhaustion_ = false;
};

class Supervisor {
 public:
  Supervisor(Run& run, const ValidatedRun& validated, Sandbox& sandbox, RunnerLink& runner)
      : run_(run),
        validated_(validated),
        sandbox_(sandbox),
        runner_(runner),
        pump_(run, *validated.runtime, sandbox) {}

  absl::Time deadline() const { return deadline_; }
  const OutputPump& pump() const { return pump_; }

  // Returns when the script is done, the sandbox has ended, or the run has been stopped.
  absl::Status Watch(GatewayLink& gateway, const OutputCopies& copies) {
    const absl::Duration interval = WritesToStateFolder() ? kCopySampleInterval : kSampleInterval;
    absl::Time next_sample = After(interval);
    while (!runner_.exit_code()) {
      run_.Acknowledge();
      RETURN_IF_ERROR(gateway.Renew(run_.TakeRenewals()));
      if (!should_continue_()) break;
      if (absl::Now() >= next_sample) {
        Sample(copies);
        next_sample = After(interval);
      }
      const auto [line, replies] =
          channel_failed_ ? std::array<pollfd, 2>{{{-1}, {-1}}} : runner_.Interests();
      std::array<pollfd, 6> events = {{{sandbox_.exit_fd(), POLLIN},
                                       {run_.wake_fd(), POLLIN},
                                       line,
                                       replies,
                                       {pump_.fd(0), POLLIN},
                                       {pump_.fd(1), POLLIN}}};
      const int timeout = PollTimeout(std::min(deadline_, next_sample));
      RETURN_IF_ERROR(Sys(TEMP_FAILURE_RETRY(poll(events.data(), events.size(), timeout)), "poll"));
      if (events[0].revents != 0) break;
      pump_.Step();
      Listen();
    }
    return absl::OkStatus();
  }

  // The runner's report that it is done is not trusted. It only decides when everything is killed,
  // which saves waiting for the interpreter and the kernel to tear down.
  absl::StatusOr<SandboxExit> End() {
    const std::optional<int> said = runner_.exit_code();
    const absl::StatusOr<bool> halted =
        said && !run_.stop_reason() ? sandbox_.Halt(should_continue_) : absl::CancelledError();
    absl::StatusOr<SandboxExit> exit =
        halted.ok() ? SandboxExit{*said, /*out_of_memory=*/*halted} : sandbox_.End();
    RETURN_IF_ERROR(exit.status());
    while (pump_.Step() || Listen()) {
    }
    return exit;
  }

 private:
  // A copy of an output folder is there, and so is a remote user's own.
  bool WritesToStateFolder() const {
    const std::optional<UserFolder>& output = validated_.workspace.output;
    return output && (output->is_copy || output->owner.sign_in());
  }

  void Sample(const OutputCopies& copies) {
    run_.SetMemory(sandbox_.MemoryBytes());
    if (!WritesToStateFolder()) return;
    if (const absl::Status room = copies.CheckRoom(0); !room.ok()) {
      run_.Stop(MakeResult(v1::RunResult::LIMIT_EXCEEDED, room.message()));
    }
  }

  // Stops the run if its time is up. Returns whether the run should continue.
  bool ShouldContinue() {
    if (absl::Now() >= deadline_) {
      run_.Stop(MakeResult(v1::RunResult::TIMEOUT,
                           "the script timed out after " +
                               absl::FormatDuration(validated_.timeout) +
                               (runner_.result().has_returned() ? kStillBusy : "")));
    }
    return !run_.stop_reason();
  }

  // Handles the runner's messages. Returns whether there may be more.
  bool Listen() {
    if (channel_failed_) return false;
    const absl::StatusOr<bool> heard = runner_.Step(should_continue_);
    if (heard.ok()) return *heard;
    channel_failed_ = true;
    // ABORTED means that the sandbox is ending, and its exit status will say why.
    if (absl::IsOutOfRange(heard.status())) {
      run_.Stop(MakeResult(v1::RunResult::LIMIT_EXCEEDED, heard.status().message()));
    } else if (!absl::IsAborted(heard.status())) {
      run_.Stop(ResultOfError(heard.status()));
    }
    return false;
  }

  Run& run_;
  const ValidatedRun& validated_;
  Sandbox& sandbox_;
  RunnerLink& runner_;
  OutputPump pump_;
  const absl::Time deadline_ = After(validated_.timeout);
  const KeepWaiting should_continue_ = [this] { return ShouldContinue(); };
  bool channel_failed_ = false;
};

v1::RunResult Interpret(const SandboxExit& exit, bool heap_exhausted, const v1::Limits& limits) {
  if (exit.output_full && !exit.output_full->empty()) {
    return MakeResult(v1::RunResult::LIMIT_EXCEEDED,
                      absl::StrCat(Quote(*exit.output_full),
                                   " cannot be read, so the output folder cannot be held to the "
                                   "grant's limits.output_mb; make it readable, or remove it"));
  }
  if (exit.output_full) {
    return MakeResult(v1::RunResult::LIMIT_EXCEEDED,
                      absl::StrCat("the output folder grew past ", limits.output_mb(),
                                   " MB, which is the grant's limits.output_mb"));
  }
  // Whatever the exit code: a pipeline that lost one of its programs may have printed a wrong
  // answer.
  if (exit.out_of_memory || (heap_exhausted && exit.exit_code > kSignalled)) {
    return MakeResult(
        v1::RunResult::OUT_OF_MEMORY,
        absl::StrCat("the script ran out of memory: the grant's limits.memory_mb is ",
                     limits.memory_mb(), ", and all your runs share its limits.user_memory_mb; ",
                     "stream or page through large results"));
  }
  return ResultOfExit(exit.exit_code);
}

}  // namespace

absl::StatusOr<v1::RunResult> Supervise(Run& run, const ValidatedRun& validated, guest::Job job,
                                        Sandbox& sandbox, RunnerLink& runner, GatewayLink& gateway,
                                        const OutputCopies& copies) {
  Supervisor supervisor(run, validated, sandbox, runner);
  guest::ToRunner message;
  *message.mutable_job() = std::move(job);
  // This fails if the runner has died or is too slow, and the watch below then finds which.
  sandbox.program().Send(message, supervisor.deadline()).IgnoreError();
  run.SetMemory(sandbox.MemoryBytes());
  run.SetState(v1::Run::RUNNING);

  const absl::Status watched = supervisor.Watch(gateway, copies);
  ASSIGN_OR_RETURN(const SandboxExit exit, supervisor.End());
  RETURN_IF_ERROR(watched);
  return Interpret(exit, supervisor.pump().saw_heap_exhaustion(), validated.grant.limits());
}

}  // namespace sandy
