#include "sandyd/runs/executor.h"

#include <sys/eventfd.h>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "sandyd/pool/worker.h"
#include "sandyd/runs/job.h"
#include "sandyd/runs/operator_renewer.h"
#include "sandyd/runs/result.h"
#include "sandyd/runs/supervisor.h"
#include "sandyd/runs/traffic.h"

namespace sandy {
namespace {

// Imports come first in a file, and this much fits in the channel without waiting for a reader.
constexpr size_t kExpectBytes = 32 * kKiB;

class Executor {
 public:
  Executor(Run& run, const RunOrder& order, const RunMeans& means)
      : run_(run),
        order_(order),
        means_(means),
        traffic_(run, order, *means.aws_table, means.aws_usage, means.masked_objects, means.audit) {
  }

  Execution Execute() && {
    const absl::StatusOr<v1::RunResult> done =
        order_.script ? RunScript(*order_.script) : RunSnippet();
    // Asked last, because closing the run's traffic can still find a reason to fail it.
    v1::RunResult result =
        run_.stop_reason().value_or(done.ok() ? *done : ResultOfError(done.status()));
    if (const auto wanted = run_.Wanted();
        !wanted.empty() && result.outcome() == v1::RunResult::TIMEOUT) {
      result.set_detail(absl::StrCat(result.detail(), ". It was waiting for the credentials of ",
                                     wanted.begin()->first,
                                     "; if they need a login, log in from a terminal first"));
    }
    result.MergeFrom(traffic_.Summary());
    if (order_.snippet && runner_) *result.mutable_snippet() = runner_->result();
    if (runner_) runner_->AddMaskedCounts(result);
    if (pooled_.sandbox) {
      if (const auto& output = order_.workspace.output) {
        means_.output_sizes.Keep(*output, pooled_.sandbox->OutputSize());
      }
      means_.pool.FinishRun(means_.tenant, std::move(pooled_.gateway),
                            runner_ ? runner_->packages() : std::vector<std::string>());
    }
    return {std::move(result), std::move(pooled_.sandbox)};
  }

 private:
  absl::StatusOr<v1::RunResult> RunSnippet() {
    RETURN_IF_ERROR(TakeSandbox());
    return ClaimAndSupervise("");
  }

  absl::StatusOr<v1::RunResult> RunScript(const ScriptPath& script) {
    guest::CheckRequest request;
    request.set_script(script.str());
    for (const auto& [path, content] : order_.workspace.scripts) {
      guest::File& file = *request.add_files();
      file.set_path(path);
      file.set_content(content);
    }
    ASSIGN_OR_RETURN(Question check,
                     Question::Ask(means_.pool, means_.tenant, Pooled::Role::kChecker, request));

    // Meanwhile the run's own sandbox loads what the script seems to import.
    RETURN_IF_ERROR(TakeSandbox());
    guest::ToRunner hint;
    hint.set_expect(order_.Code().substr(0, kExpectBytes));
    pooled_.sandbox->program().Send(hint, absl::Now()).IgnoreError();  // Supervise finds out why.

    guest::CheckReply checked;
    RETURN_IF_ERROR(std::move(check).Await(checked, [this] { return !run_.stop_reason(); }));
    if (checked.diagnostics().empty()) {
      return ClaimAndSupervise(std::move(*checked.mutable_program()));
    }
    run_.Print(v1::Output::STDOUT, checked.diagnostics());
    return MakeResult(v1::RunResult::TYPE_ERROR, "the script has type errors, so it did not run");
  }

  absl::Status TakeSandbox() {
    ASSIGN_OR_RETURN(WarmPool::ForRun taken, means_.pool.StartRun(means_.tenant));
    pooled_ = std::move(taken.pooled);
    run_.SetWarm(taken.warm);
    return absl::OkStatus();
  }

  absl::Status Claim(Sandbox& sandbox) {
    const Workspace& workspace = order_.workspace;
    if (!workspace.output) return sandbox.Claim(workspace.scripts, /*output=*/nullptr);
    const UserFolder output = means_.output_sizes.Take(*workspace.output);
    return sandbox.Claim(workspace.scripts, &output);
  }

  absl::StatusOr<v1::RunResult> ClaimAndSupervise(std::string program) {
    Sandbox& sandbox = *pooled_.sandbox;
    GatewayLink& gateway = *pooled_.gateway;
    ASSIGN_OR_RETURN(gateway::OpenRun open, GatewayRun(run_.id(), order_));
    OperatorRenewer renewer(run_, means_.operator_aws, gateway);
    for (const RunAccess::Account& account : order_.access.accounts) {
      ASSIGN_OR_RETURN(*open.add_identities(),
                       account.held_by_operator ? renewer.Supply(account) : account.identity);
    }

    // First the folders, then the network, and last the code.
    RETURN_IF_ERROR(Claim(sandbox));
    const absl::Cleanup close_run = [&] { gateway.CloseRun(run_.id()); };
    RETURN_IF_ERROR(gateway.OpenRun(open, sandbox.TakeListeners(), traffic_));
    RETURN_IF_ERROR(gateway.Renew(run_.TakeRenewals()));
    if (const auto stopped = run_.stop_reason()) return *stopped;
    ASSIGN_OR_RETURN(UniqueFd wake, OwnFd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"));
    const absl::Cleanup end_calls = [this] { tools_.reset(); };
    ScriptTools& tools = tools_.emplace(means_.toolbox, means_.audit, run_.subject(),
                                        order_.grant.limits().requests(), std::move(wake));
    RunnerLink& runner = runner_.emplace(
        sandbox.program(), EvidenceLedger(means_.audit, run_.subject(), sandbox, gateway), tools);
    return Supervise(run_, order_, ScriptJob(order_, std::move(program)), sandbox, runner, gateway,
                     means_.copies);
  }

  Run& run_;
  const RunOrder& order_;
  const RunMeans& means_;
  RunTraffic traffic_;
  Pooled pooled_ = {};
  std::optional<ScriptTools> tools_;
  std::optional<RunnerLink> runner_;
};

}  // namespace

Execution Execute(Run& run, const RunOrder& order, const RunMeans& means) {
  run.SetState(v1::Run::PREPARING);
  return Executor(run, order, means).Execute();
}

}  // namespace sandy
