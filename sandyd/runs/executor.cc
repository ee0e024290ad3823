#include "sandyd/runs/executor.h"

#include <absl/cleanup/cleanup.h>

#include "sandyd/runs/operator_renewer.h"
#include "sandyd/runs/result.h"
#include "sandyd/runs/specs.h"
#include "sandyd/runs/supervisor.h"
#include "sandyd/runs/traffic.h"
#include "sandyd/runs/type_check.h"

namespace sandy {
namespace {

absl::StatusOr<v1::RunResult> TryExecute(Run& run, const RunOrder& order, const RunMeans& means,
                                         RunTraffic& traffic) {
  // Prepare. The script's sandbox starts Node while the check runs, and holds nothing of the
  // user's.
  ASSIGN_OR_RETURN(TypeCheck check, TypeCheck::Start(means.backend, means.image, order));
  ASSIGN_OR_RETURN(const std::shared_ptr<GatewayLink> gateway,
                   means.gateways.Acquire(run.owner(), means.image));
  ASSIGN_OR_RETURN(const std::unique_ptr<Sandbox> sandbox,
                   means.backend.Prepare(ScriptSpec(means.image, order.grant, gateway->ca_pem())));
  ASSIGN_OR_RETURN(guest::CheckReply checked, std::move(check).Await(run));
  if (!checked.diagnostics().empty()) {
    run.Print(v1::Output::STDOUT, checked.diagnostics());
    return MakeResult(v1::RunResult::TYPE_ERROR, "the script has type errors, so it did not run");
  }

  ASSIGN_OR_RETURN(gateway::OpenRun open, GatewayRun(run.id(), order));
  OperatorRenewer renewer(run, means.operator_aws);
  for (const RunAccess::Account& account : order.access.accounts) {
    ASSIGN_OR_RETURN(*open.add_identities(),
                     account.held_by_operator ? renewer.Supply(account) : account.identity);
  }

  // Claim: first the folders, then the network, and last the code.
  RETURN_IF_ERROR(order.workspace->Enter(*sandbox));
  const absl::Cleanup close_run = [&] { gateway->CloseRun(run.id()); };
  RETURN_IF_ERROR(gateway->OpenRun(open, sandbox->TakeListeners(), traffic));
  if (const auto renewal = run.TakeRenewal()) RETURN_IF_ERROR(gateway->Renew(*renewal));
  if (const auto stopped = run.stop_reason()) return *stopped;
  return Supervise(run, order, ScriptJob(order, std::move(*checked.mutable_program())), *sandbox,
                   *gateway);
}

}  // namespace

v1::RunResult Execute(Run& run, const RunOrder& order, const RunMeans& means) {
  run.SetState(v1::Run::PREPARING);
  RunTraffic traffic(run, order, *means.aws_table, means.audit);
  const absl::StatusOr<v1::RunResult> done = TryExecute(run, order, means, traffic);
  // Asked last, because closing the run's traffic can still find a reason to fail it.
  v1::RunResult result =
      run.stop_reason().value_or(done.ok() ? *done : ResultOfError(done.status()));
  result.MergeFrom(traffic.summary());
  result.set_kubernetes_context(order.access.kubernetes_context);
  return result;
}

}  // namespace sandy
