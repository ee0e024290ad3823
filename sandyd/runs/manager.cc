#include "sandyd/runs/manager.h"

#include <sys/eventfd.h>

#include <absl/cleanup/cleanup.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/time.h"
#include "lib/base/trusted_path.h"
#include "policy/policy.h"
#include "sandyd/runs/output_file.h"
#include "sandyd/runs/result.h"

namespace sandy {
namespace {

// gRPC's blocking API can only be asked whether a client has left, so followers look this often.
constexpr absl::Duration kFollowerCheckInterval = absl::Milliseconds(100);

v1::Run Describe(const RunOrder& order) {
  v1::Run view;
  view.set_id(RandomUuid());
  view.set_session(order.session.str());
  view.set_script(order.script.str());
  view.set_script_sha256(Sha256Hex(order.workspace->scripts().at(order.script.str())));
  view.set_region(order.access.region.str());
  view.set_backend(policy::BackendName(order.backend));
  view.set_state(v1::Run::WAITING);
  view.set_created_at_ms(NowMs());
  return view;
}

std::vector<std::string> OwnProfiles(const RunAccess& access) {
  std::vector<std::string> names;
  for (const RunAccess::Account& account : access.accounts) {
    if (!account.held_by_operator) names.push_back(account.identity.profile());
  }
  return names;
}

audit::Subject SubjectOf(const v1::Session& session, const v1::Run& run) {
  return {session.uid(), session.user(), session.name(), run.id(), run.script_sha256()};
}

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
    *event.mutable_finished() = view;
    if (view.has_result() && follower.send(event)) return absl::OkStatus();
  }
  return absl::CancelledError("the client left");
}

}  // namespace

RunManager::RunManager(std::string output_folder, Store& store, audit::Log& audit,
                       ImageManager& images, const Backends& backends, GatewayPool& gateways)
    : output_folder_(std::move(output_folder)),
      store_(store),
      audit_(audit),
      images_(images),
      backends_(backends),
      gateways_(gateways) {}

absl::Status RunManager::Recover() {
  RETURN_IF_ERROR(OpenTrusted(output_folder_, /*create_mode=*/0700).status());
  ASSIGN_OR_RETURN(const auto unfinished, store_.UnfinishedRuns());
  for (const auto& [session, run] : unfinished) {
    Record(session.id, SubjectOf(session.info, run), run,
           MakeResult(v1::RunResult::INTERRUPTED, "sandyd died during the run"));
  }
  return absl::OkStatus();
}

void RunManager::Stop() {
  queue_.StopAll(MakeResult(v1::RunResult::INTERRUPTED, "sandyd was stopped during the run"));
}

absl::StatusOr<std::shared_ptr<Run>> RunManager::Start(const policy::Caller& caller,
                                                       const v1::Grant& grant,
                                                       const v1::StartRunRequest& request) {
  ASSIGN_OR_RETURN(RunOrder order, RunOrder::Parse(request, caller, grant));
  ASSIGN_OR_RETURN(const StoredSession session, store_.FindSession(caller.uid(), order.session));
  ASSIGN_OR_RETURN(Backend* const backend, backends_.Get(order.backend));
  ASSIGN_OR_RETURN(std::shared_ptr<const Image> image, images_.Acquire());
  ASSIGN_OR_RETURN(auto aws_table, images_.AwsTable(*image));

  const v1::Run view = Describe(order);
  ASSIGN_OR_RETURN(UniqueFd wake, OwnFd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"));
  ASSIGN_OR_RETURN(UniqueFd output,
                   Open(OutputPath(view.id()), O_RDWR | O_CREAT | O_EXCL | O_APPEND, 0600));
  auto run = std::make_shared<Run>(session.id, SubjectOf(session.info, view), view,
                                   OwnProfiles(order.access), std::move(output), std::move(wake));
  absl::Cleanup undo = [&] {
    queue_.Leave(*run);
    Forget(run->id());
  };
  RETURN_IF_ERROR(queue_.Join(run, grant.limits()));
  RETURN_IF_ERROR(Admit(*run, order, *image));
  std::move(undo).Cancel();

  const std::lock_guard lock(threads_mutex_);
  threads_.remove_if([](const std::future<void>& thread) {
    return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  try {
    // By value, so that the thread lets go of all three when it ends, and not when it is joined.
    threads_.push_back(std::async(
        std::launch::async,
        [this](std::shared_ptr<Run> owned, RunOrder owned_order, RunMeans means) {  // NOLINT
          Drive(*owned, owned_order, means);
        },
        run, std::move(order),
        RunMeans{*backend, std::move(image), std::move(aws_table), gateways_, operator_aws_,
                 audit_}));
  } catch (const std::system_error& error) {
    const absl::Status failure = ErrnoError("start a thread for the run", error.code().value());
    run->Finish(Record(session.id, run->subject(), view, ResultOfError(failure)));
    queue_.Leave(*run);
  }
  return run;
}

absl::Status RunManager::Admit(Run& run, const RunOrder& order, const Image& image) {
  v1::Run view = run.View();
  RETURN_IF_ERROR(store_.SaveRun(run.session_id(), view));
  absl::Status recorded =
      audit_
          .Append("run_start", run.subject(),
                  {{"script", view.script()},
                   {"region", view.region()},
                   {"kubeContext", order.access.kubernetes_context},
                   {"backend", view.backend()},
                   {"grant", order.grant.name()},
                   {"image", image.manifest.id()},
                   {"snapshotSha256", Sha256OfFiles(order.workspace->scripts())}})
          .status();
  if (!recorded.ok()) Record(run.session_id(), run.subject(), view, ResultOfError(recorded));
  return recorded;
}

void RunManager::Drive(Run& run, const RunOrder& order, const RunMeans& means) {
  queue_.AwaitTurn(run, order.grant.limits());
  const std::optional<v1::RunResult> stopped = run.stop_reason();
  const v1::RunResult result = stopped ? *stopped : Execute(run, order, means);
  const v1::Run final_view = Record(run.session_id(), run.subject(), run.View(), result);
  // In this order, whoever sees the result also finds the session free.
  queue_.Leave(run);
  run.Finish(final_view);
}

v1::Run RunManager::Record(int64_t session_id, const audit::Subject& subject, v1::Run view,
                           v1::RunResult result) {
  view.set_state(v1::Run::FINISHED);
  view.set_finished_at_ms(NowMs());
  view.set_memory_bytes(0);
  absl::Status recorded =
      audit_
          .Append("run_end", subject,
                  {{"outcome", OutcomeName(result.outcome())},
                   {"exitCode", result.exit_code()},
                   {"detail", result.detail()},
                   {"durationMs", view.finished_at_ms() - view.created_at_ms()}})
          .status();
  recorded.Update(audit_.Sync());
  *view.mutable_result() = std::move(result);
  recorded.Update(store_.SaveRun(session_id, view));
  LogIfError(recorded, "record the end of run " + view.id());
  return view;
}

absl::Status RunManager::Follow(const Run& run, const RunFollower& follower) {
  uint64_t seen = 0;
  const auto await = [&] {
    seen = run.WaitForChange(seen, kFollowerCheckInterval);
    return run.View();
  };
  return Stream(run.output_fd(), await, run.View(), follower);
}

absl::Status RunManager::Attach(uid_t owner, const std::string& id, const RunFollower& follower) {
  if (const std::shared_ptr<Run> run = queue_.Find(owner, id)) return Follow(*run, follower);
  ASSIGN_OR_RETURN(v1::Run view, store_.FindRun(owner, id));
  if (!view.has_result()) return absl::DataLossError("the end of the run could not be recorded");
  ASSIGN_OR_RETURN(const UniqueFd output, Open(OutputPath(view.id()), O_RDONLY));
  return Stream(output.get(), [&] { return view; }, view, follower);
}

absl::StatusOr<bool> RunManager::Cancel(uid_t owner, const std::string& id,
                                        const std::string& why) {
  const std::shared_ptr<Run> run = queue_.Find(owner, id);
  if (!run) {
    RETURN_IF_ERROR(store_.FindRun(owner, id).status());
    return false;
  }
  // Stopping never waits on the audit log: run_end records the reason.
  queue_.Stop(*run, MakeResult(v1::RunResult::CANCELLED, why));
  return true;
}

absl::Status RunManager::Renew(uid_t owner, const v1::RenewCredentialsRequest& request) {
  const std::shared_ptr<Run> run = queue_.Find(owner, request.run_id());
  if (!run) return absl::NotFoundError("that run is not found, or has finished");
  ASSIGN_OR_RETURN(const gateway::Renew renewal, ParseRenewal(request, run->own_profiles()));
  RETURN_IF_ERROR(audit_.Append("credentials_renew", run->subject()).status());
  run->Renew(renewal);
  return absl::OkStatus();
}

void RunManager::Forget(const std::string& id) const { unlink(OutputPath(id).c_str()); }

}  // namespace sandy
