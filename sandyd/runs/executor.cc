#include "sandyd/runs/executor.h"

#include <sys/eventfd.h>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "sandyd/pool/worker.h"
#include "sandyd/replays/replayer.h"
#include "sandyd/runs/inputs.h"
#include "sandyd/runs/job.h"
#include "sandyd/runs/operator_renewer.h"
#include "sandyd/runs/result.h"
#include "sandyd/runs/supervisor.h"
#include "sandyd/runs/traffic.h"

namespace sandy {
namespace {

// How much of the script is sent ahead for preloading. Imports come first in a file, and this much
// fits in the channel's buffer without blocking.
constexpr size_t kExpectBytes = 32 * kKiB;

class Executor {
 public:
  Executor(Run& run, const ValidatedRun& validated, const RunDeps& deps)
      : run_(run),
        validated_(validated),
        deps_(deps),
        traffic_(run, validated, *deps.aws_table, deps.aws_usage, deps.masked_objects, deps.audit,
                 *deps.evidence, *deps.approvals, *deps.tracker) {
    if (validated.recording) {
      replayer_.emplace(run, *validated.recording, validated.grant.limits().requests());
    }
  }

  Execution Execute() && {
    const absl::StatusOr<v1::RunResult> done =
        validated_.script && validated_.runtime->IsTypeChecked() ? CheckAndRun(*validated_.script)
                                                                 : RunUnchecked();
    // Read the stop reason last, because closing the run's traffic can still fail the run.
    v1::RunResult result =
        run_.stop_reason().value_or(done.ok() ? *done : ResultOfError(done.status()));
    if (const auto wanted = run_.Wanted();
        !wanted.empty() && result.outcome() == v1::RunResult::TIMEOUT) {
      result.set_detail(absl::StrCat(result.detail(), ". It was waiting for the credentials of ",
                                     wanted.begin()->first,
                                     "; if they need a login, log in from a terminal first"));
    }
    result.MergeFrom(traffic_.Summary());
    for (v1::Approval& met : deps_.approvals->met()) *result.add_approvals() = std::move(met);
    if (validated_.snippet && runner_) *result.mutable_snippet() = runner_->result();
    if (runner_) runner_->AddMaskedCounts(result);
    if (replayer_) *result.mutable_replay() = replayer_->result();
    audit::Fields kept;
    if (pooled_.sandbox && !replayer_) {
      kept = FieldsForRunEnd(inputs_, runner_ ? runner_->clock() : "", *deps_.evidence);
      if (const auto& output = validated_.workspace.output) {
        deps_.output_sizes.Keep(*output, pooled_.sandbox->OutputSize());
      }
      deps_.pool.FinishRun(deps_.pool_key, std::move(pooled_.gateway),
                           runner_ ? runner_->packages() : std::vector<std::string>());
    }
    return {std::move(result), std::move(pooled_.sandbox), runner_ ? runner_->description() : "",
            std::move(kept)};
  }

 private:
  absl::StatusOr<v1::RunResult> RunUnchecked() {
    RETURN_IF_ERROR(TakeSandbox());
    return ClaimAndSupervise("");
  }

  absl::StatusOr<v1::RunResult> CheckAndRun(const ScriptPath& script) {
    guest::CheckRequest request;
    request.set_script(script.str());
    for (const auto& [path, content] : validated_.workspace.scripts) {
      guest::File& file = *request.add_files();
      file.set_path(path);
      file.set_content(content);
    }
    ASSIGN_OR_RETURN(
        WorkerRequest check,
        WorkerRequest::Ask(deps_.pool, deps_.pool_key, PooledSandbox::Role::kChecker, request));

    // Meanwhile the run's own sandbox loads what the script seems to import.
    RETURN_IF_ERROR(TakeSandbox());
    guest::ToRunner hint;
    hint.set_expect(validated_.Code().substr(0, kExpectBytes));
    // Supervise reports the cause of a failure.
    pooled_.sandbox->program().Send(hint, absl::Now()).IgnoreError();

    guest::CheckReply checked;
    RETURN_IF_ERROR(std::move(check).Await(checked, [this] { return !run_.stop_reason(); }));
    if (checked.diagnostics().empty()) {
      return ClaimAndSupervise(std::move(*checked.mutable_program()));
    }
    run_.Print(v1::Output::STDOUT, checked.diagnostics());
    return MakeResult(v1::RunResult::TYPE_ERROR, "the script has type errors, so it did not run");
  }

  absl::Status TakeSandbox() {
    if (replayer_) {
      // Its sandbox listens for the recorded hosts, and not for those of the caller's grant.
      PoolKey pool_key = deps_.pool_key;
      pool_key.grant = validated_.grant;
      ASSIGN_OR_RETURN(pooled_, deps_.pool.PrepareAlone(pool_key));
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(WarmPool::ForRun taken, deps_.pool.StartRun(deps_.pool_key));
    pooled_ = std::move(taken.pooled);
    run_.SetWarm(taken.warm);
    inputs_ = KeepInputs(validated_, *pooled_.gateway, *deps_.evidence);
    return deps_.receipts.NoteInputs(run_.id(), inputs_.sha256);
  }

  absl::Status Claim(Sandbox& sandbox) {
    const Workspace& workspace = validated_.workspace;
    if (!workspace.output) return sandbox.Claim(workspace.scripts, /*output=*/nullptr);
    const UserFolder output = deps_.output_sizes.Take(*workspace.output);
    if (output.is_copy) RETURN_IF_ERROR(deps_.copies.GiveToSandbox(output, sandbox.uid()));
    return sandbox.Claim(workspace.scripts, &output);
  }

  absl::Status Connect(gateway::OpenRun open) {
    std::vector<UniqueFd> descriptors = pooled_.sandbox->TakeListeners();
    if (replayer_) {
      open.set_is_replay(true);
      open.set_aws_granted(true);
      ASSIGN_OR_RETURN(descriptors.emplace_back(), Duplicate(validated_.recording->file.get()));
      return pooled_.gateway->OpenRun(open, descriptors, *replayer_);
    }
    open.set_is_recorded(true);
    if (const int body_file = deps_.evidence->OpenBodyFile(); body_file >= 0) {
      open.set_has_body_file(true);
      ASSIGN_OR_RETURN(descriptors.emplace_back(), Duplicate(body_file));
    }
    return pooled_.gateway->OpenRun(open, descriptors, traffic_);
  }

  absl::StatusOr<v1::RunResult> ClaimAndSupervise(std::string program) {
    Sandbox& sandbox = *pooled_.sandbox;
    GatewayLink& gateway = *pooled_.gateway;
    ASSIGN_OR_RETURN(gateway::OpenRun open,
                     GatewayRun(run_.id(), validated_.grant, validated_.access));
    OperatorRenewer renewer(run_, validated_.access, *deps_.tracker, deps_.operator_secrets,
                            gateway);
    RETURN_IF_ERROR(renewer.AddTo(open));

    // Mount the folders, then connect the network, and only then send the code.
    RETURN_IF_ERROR(Claim(sandbox));
    const absl::Cleanup close_run = [&] { gateway.CloseRun(run_.id()); };
    RETURN_IF_ERROR(Connect(std::move(open)));
    RETURN_IF_ERROR(gateway.Renew(run_.TakeRenewals()));
    if (const auto stopped = run_.stop_reason()) return *stopped;
    ASSIGN_OR_RETURN(UniqueFd wake, OwnFd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"));
    const absl::Cleanup end_calls = [this] { tools_.reset(); };
    Replayer* const replayer = replayer_ ? &*replayer_ : nullptr;
    ScriptTools& tools = tools_.emplace(
        deps_.tool_access, deps_.audit, run_.subject(), *deps_.evidence, *deps_.approvals,
        validated_.grant.limits().requests(), std::move(wake), replayer);
    RunnerLink& runner = runner_.emplace(
        sandbox.program(),
        EvidenceRecorder(deps_.audit, run_.subject(), sandbox, gateway, replayer), tools);
    return Supervise(run_, validated_, ScriptJob(validated_, std::move(program)), sandbox, runner,
                     gateway, deps_.copies);
  }

  Run& run_;
  const ValidatedRun& validated_;
  const RunDeps& deps_;
  RunTraffic traffic_;
  std::optional<Replayer> replayer_;
  PooledSandbox pooled_ = {};
  KeptInputs inputs_;
  std::optional<ScriptTools> tools_;
  std::optional<RunnerLink> runner_;
};

}  // namespace

Execution Execute(Run& run, const ValidatedRun& validated, const RunDeps& deps) {
  run.SetState(v1::Run::PREPARING);
  return Executor(run, validated, deps).Execute();
}

}  // namespace sandy
