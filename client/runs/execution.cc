#include "client/runs/execution.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "client/workspace/sessions.h"
#include "lib/base/text.h"
#include "proto/run_phase.h"

namespace sandy::client {
namespace {

constexpr absl::Duration kCancelWait = absl::Seconds(20);
constexpr size_t kMaxIdBytes = 64;

std::string PhaseName(v1::Run::Phase phase) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::Run::Phase_Name(phase), "PHASE_"));
}

// Reports a malformed id as not found, like one that does not exist or is another user's.
absl::Status AsExecutionNotFound(const absl::Status& status, const std::string& id) {
  if (!absl::IsNotFound(status) && !absl::IsInvalidArgument(status)) return status;
  return absl::NotFoundError(absl::StrCat("Execution ", Quote(id), " not found"));
}

std::string Bounded(const std::string& id) { return std::string(Utf8Prefix(id, kMaxIdBytes)); }

// Empty unless the run's own credentials were all of one account.
std::string SoleAccount(const v1::RunResult& result) {
  std::set<std::string> accounts;
  for (const v1::AccountUse& use : result.accounts()) {
    if (use.role_arn().empty()) accounts.insert(use.account_id());
  }
  return accounts.size() == 1 ? *accounts.begin() : "";
}

}  // namespace

absl::StatusOr<Execution> GetExecution(const Daemon& daemon, const std::string& id,
                                       const ExecutionQuery& inquiry) {
  Pager pager(inquiry.from, inquiry.max_bytes);
  std::optional<v1::Run> run;
  const auto listen = [&](const v1::RunEvent& event) {
    if (event.has_output()) pager.Add(event.output());
    if (event.has_finished()) run = event.finished();
    if (event.has_unfinished()) run = event.unfinished();
  };
  const absl::Status stream = daemon.AttachRun(Bounded(id), inquiry.wait, listen, inquiry.stop);
  if (!run) {
    return stream.ok() ? absl::InternalError("sandyd did not say how the run stands")
                       : AsExecutionNotFound(stream, id);
  }
  std::vector<std::string> warnings;
  if (run->has_result() && !run->session().empty()) {
    // Resuming the session fetches the run's output files, if its output folder is copied.
    if (const auto session = ResumeSession(daemon, run->session()); session.ok()) {
      warnings = session->warnings;
    }
  }
  return Execution{.report = {.run = *run,
                              .session_name = run->session(),
                              .account = SoleAccount(run->result()),
                              .warnings = std::move(warnings)},
                   .page = pager.Finish(run->has_result()),
                   .max_bytes = inquiry.max_bytes,
                   .returned_offset = inquiry.from.returned};
}

absl::StatusOr<Cancellation> CancelExecution(const Daemon& daemon, const std::string& id,
                                             const std::stop_token& stop) {
  const absl::StatusOr<v1::CancelRunResponse> asked = daemon.CancelRun(Bounded(id));
  RETURN_IF_ERROR(AsExecutionNotFound(asked.status(), id));
  const absl::StatusOr<Execution> after =
      GetExecution(daemon, id, {.wait = kCancelWait, .stop = stop});
  // An operator can cancel another user's run, but not look at it.
  if (asked->was_active() &&
      (absl::IsNotFound(after.status()) || absl::IsPermissionDenied(after.status()))) {
    Cancellation unseen = {.success = true};
    unseen.run.set_id(id);
    unseen.run.mutable_result()->set_outcome(v1::RunResult::CANCELLED);
    return unseen;
  }
  RETURN_IF_ERROR(after.status());
  const v1::Run& run = after->report.run;
  const bool stopped = !run.has_result() || PhaseOf(run) == v1::Run::PHASE_CANCELLED;
  return Cancellation{.run = run, .success = asked->was_active() && stopped};
}

std::vector<std::string> StateNames() {
  std::vector<std::string> names;
  for (int phase = v1::Run::PHASE_PENDING; phase <= v1::Run::Phase_MAX; ++phase) {
    names.push_back(PhaseName(static_cast<v1::Run::Phase>(phase)));
  }
  return names;
}

std::string StateOf(const v1::Run& run) { return PhaseName(PhaseOf(run)); }

absl::StatusOr<v1::ListRunsResponse> ListExecutions(const Daemon& daemon,
                                                    const std::vector<std::string>& states,
                                                    uint32_t limit,
                                                    std::optional<uint64_t> finished_within_ms) {
  v1::ListRunsRequest request;
  for (const std::string& state : std::set(states.begin(), states.end())) {
    v1::Run::Phase phase = v1::Run::PHASE_UNSPECIFIED;
    v1::Run::Phase_Parse("PHASE_" + absl::AsciiStrToUpper(state), &phase);
    if (phase == v1::Run::PHASE_UNSPECIFIED) {
      return absl::InvalidArgumentError(
          absl::StrCat(Quote(state), " is no state; use ", absl::StrJoin(StateNames(), ", ")));
    }
    request.add_phases(phase);
  }
  request.set_limit(limit);
  if (finished_within_ms) request.set_finished_within_ms(*finished_within_ms);
  return daemon.ListRuns(request);
}

}  // namespace sandy::client
