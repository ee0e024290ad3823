#include "client/runs/run_stream.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <thread>

#include "client/credentials/background_renewer.h"
#include "lib/base/thread.h"
#include "lib/base/time.h"

namespace sandy::client {
namespace {

// How long a cancelled run has to deliver its result.
constexpr absl::Duration kCancelGrace = absl::Seconds(10);

// Passes a cancellation on to sandyd. CancelRun is preferred, since the stream then still delivers
// the last output and the result; hanging up, which also cancels the run, is the last resort.
class Canceller {
 public:
  Canceller(const Daemon& daemon, const std::stop_token& cancel)
      : daemon_(daemon), on_cancel_(cancel, [this] {
          // On a new thread, so that the caller who cancels does not block.
          auto thread = StartThread([this](const std::stop_token& ended) { Run(ended); });
          if (thread.ok()) {
            thread_ = *std::move(thread);
          } else {
            hang_up_.request_stop();
          }
        }) {}

  void SetRunId(const std::string& id) {
    const std::lock_guard lock(mutex_);
    run_id_ = id;
  }

  std::stop_token hang_up() const { return hang_up_.get_token(); }

 private:
  std::string RunId() {
    const std::lock_guard lock(mutex_);
    return run_id_;
  }

  void Run(const std::stop_token& ended) {
    const std::string id = RunId();
    if (!id.empty() && daemon_.CancelRun(id).ok()) SleepUntil(After(kCancelGrace), ended);
    hang_up_.request_stop();
  }

  const Daemon& daemon_;
  std::stop_source hang_up_;
  std::mutex mutex_;
  std::string run_id_;
  std::jthread thread_;
  std::stop_callback<std::function<void()>> on_cancel_;  // Last, as it uses the rest.
};

// The result of an accepted run whose stream ended without one.
v1::RunResult InterruptedResult(const absl::Status& stream, bool cancelled) {
  v1::RunResult result;
  result.set_outcome(cancelled ? v1::RunResult::CANCELLED : v1::RunResult::INTERRUPTED);
  result.set_exit_code(137);
  result.set_detail(stream.ok() ? "sandyd sent no result" : Message(stream));
  return result;
}

// The account of the credentials that serve SDK clients which name no profile.
std::string DefaultAccount(const v1::StartRunRequest& request, const v1::RunResult& result) {
  const bool by_profile = !request.profiles().empty();
  for (const v1::AccountUse& use : result.accounts()) {
    const bool is_mentioned =
        use.profile() != request.aws_environment().profile().name() &&
        std::ranges::count(request.mentioned_profiles(), use.profile(), &v1::AwsProfile::name) > 0;
    if (use.role_arn().empty() && !is_mentioned &&
        (!by_profile || use.profile() == request.profiles(0).name())) {
      return use.account_id();
    }
  }
  return by_profile ? request.profiles(0).credentials().account_id() : "";
}

void Deliver(const v1::Output& output, const RunOptions& options, Transcript& transcript) {
  if (options.on_output) {
    options.on_output(output);
  } else if (output.stream() == v1::Output::STDERR) {
    transcript.AddStderr(output.data());
  } else {
    transcript.AddStdout(output.data());
  }
}

absl::Status NotAccepted(const absl::Status& stream) {
  return stream.ok() ? absl::InternalError("sandyd ended the run without accepting it") : stream;
}

absl::StatusOr<RunReport> Detach(const Daemon& daemon, const Session* session,
                                 const v1::StartRunRequest& request,
                                 const std::vector<CredentialSource>& sources,
                                 const RunOptions& options) {
  RunReport report = {.detached = true};
  // Hanging up would not end this run, and would only lose its id.
  const absl::Status stream = daemon.StartRun(request,
                                              [&report](const v1::RunEvent& event) {
                                                if (event.has_accepted())
                                                  report.run = event.accepted();
                                              },
                                              /*hang_up=*/{});
  if (report.run.id().empty()) return NotAccepted(stream);
  if (options.cancel.stop_requested() && daemon.CancelRun(report.run.id()).ok()) {
    return absl::CancelledError("the run was cancelled as it began");
  }
  const absl::Status supplied =
      SourcesToRenew(sources, report.run).empty()
          ? absl::OkStatus()
          : StartBackgroundRenewer(daemon, report.run.id(), request, options.imds_port);
  if (!supplied.ok() && daemon.CancelRun(report.run.id()).ok()) {
    return Annotate(supplied, "the run was cancelled, as nothing could renew its credentials");
  }
  if (session != nullptr && options.on_accepted) options.on_accepted(*session);
  return report;
}

}  // namespace

absl::StatusOr<RunReport> FollowRun(const Daemon& daemon, const Session* session,
                                    const v1::StartRunRequest& request,
                                    const std::vector<CredentialSource>& sources,
                                    const RunOptions& options) {
  if (request.detach()) return Detach(daemon, session, request, sources, options);
  RunReport report;
  Transcript transcript(options.on_progress);
  Canceller canceller(daemon, options.cancel);
  std::optional<Renewer> renewer;

  const auto accept = [&](const v1::Run& run) {
    report.run = run;
    canceller.SetRunId(run.id());
    if (options.on_run_id) options.on_run_id(run.id());
    renewer.emplace(SourcesToRenew(sources, run), SenderFor(daemon, run.id()));
    if (session != nullptr && options.on_accepted) options.on_accepted(*session);
  };
  const absl::Status stream = daemon.StartRun(
      request,
      [&](const v1::RunEvent& event) {
        if (event.has_accepted()) accept(event.accepted());
        if (event.has_wanted() && renewer) renewer->Want(event.wanted());
        if (event.has_output()) Deliver(event.output(), options, transcript);
        if (event.has_finished()) report.run = event.finished();
      },
      canceller.hang_up());

  if (report.run.id().empty()) return NotAccepted(stream);
  if (!report.run.has_result()) {
    *report.run.mutable_result() = InterruptedResult(stream, options.cancel.stop_requested());
    report.run.set_finished_at_ms(NowMs());
  }
  report.output = transcript.Finish() + ReasonLine(report.result());
  report.account = DefaultAccount(request, report.result());
  if (renewer) report.warnings = renewer->Finish();
  return report;
}

}  // namespace sandy::client
