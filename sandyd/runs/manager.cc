#include "sandyd/runs/manager.h"

#include <sys/eventfd.h>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "policy/languages.h"
#include "policy/policy.h"
#include "sandyd/replays/settings.h"
#include "sandyd/runs/result.h"

namespace sandy {
namespace {

// Clients make one short line of this.
std::string StartOfCode(absl::string_view code) {
  constexpr size_t kPreviewBytes = 512;
  return Displayable(Utf8Prefix(absl::StripLeadingAsciiWhitespace(code), kPreviewBytes));
}

v1::Run Describe(const ValidatedRun& validated) {
  v1::Run view;
  view.set_id(RandomUuid());
  if (validated.session) view.set_session(validated.session->str());
  if (validated.script) view.set_script(validated.script->str());
  view.set_script_sha256(Sha256Hex(validated.Code()));
  view.set_preview(StartOfCode(validated.Code()));
  view.set_language(policy::LanguageName(validated.runtime->language()));
  if (validated.snippet) {
    view.set_cached(validated.snippet->cached);
    view.set_is_test(validated.snippet->tests.has_value());
    if (validated.Code().empty())
      view.set_preview(StartOfCode(validated.snippet->tests.value_or("")));
  }
  view.set_region(validated.access.region.str());
  view.set_backend(policy::BackendName(validated.backend));
  view.set_state(v1::Run::WAITING);
  view.set_created_at_ms(NowMs());
  return view;
}

std::string FirstContext(const ClusterAccess& clusters) {
  return clusters.Find(clusters.current) != nullptr ? clusters.current : "";
}

// The paths of the tools that are installed, with a colon between them.
std::string ToolPaths(const std::vector<v1::HostTool>& tools) {
  std::vector<std::string> paths;
  for (const v1::HostTool& tool : tools) {
    if (!tool.path().empty()) paths.push_back(tool.path());
  }
  return absl::StrJoin(paths, ":");
}

// A config that cannot be used fails only a script that needs it.
absl::StatusOr<std::unique_ptr<ToolAccess>> OpenToolAccess(
    const McpDeps& mcp_deps, const std::shared_ptr<policy::GrantTracker>& tracker,
    const v1::StartRunRequest& request) {
  if (request.has_mcp()) return ToolAccess::Open(mcp_deps, tracker, request.mcp());
  return absl::NotFoundError(
      request.mcp_absence().empty()
          ? "this run has no MCP servers; list them in a sandy.json, and name it with -c"
          : Printable(Utf8Prefix(request.mcp_absence(), 1000)));
}

// What a run holds from its start, whether or not it makes any request.
std::vector<policy::GrantUse> NeedsOf(const ValidatedRun& validated) {
  std::vector<policy::GrantUse> needs = {policy::UseOfBackend(validated.backend),
                                         policy::UseOfLanguage(validated.runtime->language())};
  for (const RunAccess::Account& account : validated.access.accounts) {
    if (!account.held_by_operator) continue;
    needs.push_back(policy::UseOfCredentials(account.held_by_operator->name()));
  }
  for (const ClusterAccess::Context& context : validated.access.clusters.contexts) {
    if (!context.is_held_by_operator) continue;
    needs.push_back(policy::UseOfClusterCredentials(context.target.context()));
  }
  return needs;
}

audit::Subject SubjectOf(const RunOwner& owner, const v1::Run& run) {
  return {owner.uid, owner.user, run.session(), run.id(), run.script_sha256()};
}

RunOwner OwnerOf(const Run& run) { return {run.owner(), run.subject().user, run.session_id()}; }

// Turns a successful result into a failure if it could not be recorded on disk.
void NoteIfUnrecorded(const absl::Status& recorded, v1::Run& view) {
  if (recorded.ok()) return;
  LogIfError(recorded, "record the end of run " + view.id());
  v1::RunResult& result = *view.mutable_result();
  if (result.outcome() != v1::RunResult::OK) return;
  result.MergeFrom(
      MakeResult(v1::RunResult::FAILED,
                 "the script succeeded, but that could not be recorded: " + Message(recorded)));
}

}  // namespace

RunManager::RunManager(std::string output_folder, const policy::LivePolicy& policy, Store& store,
                       const McpDeps& mcp_deps, WarmPool& pool, OutputCopies& copies,
                       DiskReserve& disk)
    : policy_(policy),
      store_(store),
      audit_(mcp_deps.audit),
      images_(mcp_deps.images),
      backends_(mcp_deps.backends),
      mcp_deps_(mcp_deps),
      pool_(pool),
      copies_(copies),
      disk_(disk),
      archive_(std::move(output_folder), store, policy),
      queue_(policy) {}

absl::Status RunManager::Recover() {
  RETURN_IF_ERROR(archive_.Recover());
  ASSIGN_OR_RETURN(interrupted_, store_.UnfinishedRuns());
  return absl::OkStatus();
}

absl::Status RunManager::RecordInterrupted() {
  if (interrupted_.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(audit_.WriteDeferred());
  RETURN_IF_ERROR(audit_.Sync());
  for (const auto& [owner, run] : std::exchange(interrupted_, {})) {
    const ReceiptRow receipt = store_.receipts().Find(run.id()).value_or(ReceiptRow());
    const v1::Run ended =
        Record(owner, SubjectOf(owner, run), run,
               {.result = MakeResult(v1::RunResult::INTERRUPTED, "sandyd died during the run"),
                .kept = {{"inputsSha256", receipt.inputs_sha256}}});
    LogIfError(archive_.Count(ended), "count an interrupted run");
  }
  return audit_.Sync();
}

void RunManager::Stop() {
  queue_.StopAll(MakeResult(v1::RunResult::INTERRUPTED, "sandyd was stopped during the run"));
}

absl::StatusOr<std::shared_ptr<Run>> RunManager::Start(const policy::Caller& caller,
                                                       const v1::Grant& grant,
                                                       const v1::StartRunRequest& request) {
  ASSIGN_OR_RETURN(ValidatedRun validated,
                   ValidatedRun::Parse(request, caller, grant, store_.scripts()));
  return Launch(caller, grant, request, std::move(validated));
}

absl::StatusOr<std::shared_ptr<Run>> RunManager::StartReplay(
    const policy::Caller& caller, const v1::Grant& grant,
    const std::shared_ptr<const Recording>& recording) {
  ASSIGN_OR_RETURN(ValidatedRun validated,
                   ValidateReplay(recording, caller, grant, store_.scripts()));
  v1::StartRunRequest request;  // It names no servers.
  request.set_copied_output(recording->start.run().copied_output());
  return Launch(caller, grant, request, std::move(validated));
}

absl::StatusOr<std::shared_ptr<RunEvidence>> RunManager::BeginEvidence(
    const ReceiptRow& row, const ValidatedRun& validated) {
  if (!validated.recording) return mcp_deps_.evidence.Begin(row, validated.grant);
  return std::make_shared<RunEvidence>("", row, validated.grant, std::make_shared<BodyUsage>(),
                                       disk_);
}

absl::StatusOr<std::shared_ptr<Run>> RunManager::Launch(const policy::Caller& caller,
                                                        const v1::Grant& grant,
                                                        const v1::StartRunRequest& request,
                                                        ValidatedRun validated) {
  RunOwner owner = {caller.uid(), caller.Label()};
  if (validated.session) {
    ASSIGN_OR_RETURN(const StoredSession session,
                     store_.FindSession(owner.uid, *validated.session));
    owner.session_id = session.id;
    if (request.copied_output()) {
      ASSIGN_OR_RETURN(validated.workspace.output, copies_.ForRun({caller, session.id, grant}));
    }
  }
  ASSIGN_OR_RETURN(Backend* const backend, backends_.Get(validated.backend));
  ASSIGN_OR_RETURN(std::shared_ptr<const Image> image, images_.Acquire());
  ASSIGN_OR_RETURN(auto aws_table, images_.AwsTable(*image));

  const auto policy = policy_.Get();
  const auto& prefixes = policy->proto().tools().prefixes();
  PoolKey pool_key = {owner.uid,
                      grant,
                      std::move(image),
                      backend,
                      backends_.native(),
                      validated.runtime,
                      {prefixes.begin(), prefixes.end()}};

  const v1::Run view = Describe(validated);
  ASSIGN_OR_RETURN(UniqueFd wake, OwnFd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"));
  ASSIGN_OR_RETURN(UniqueFd output, archive_.Create(view.id()));
  absl::Cleanup remove_output = [&] { archive_.Remove({view.id()}); };
  const ReceiptRow row = {
      view.id(),     owner.uid,           owner.user, view.session(), owner.session_id.value_or(0),
      view.script(), view.created_at_ms()};
  ASSIGN_OR_RETURN(std::shared_ptr<RunEvidence> evidence, BeginEvidence(row, validated));
  audit::Subject subject = SubjectOf(owner, view);
  if (!validated.recording) subject.sink = evidence;
  auto run = std::make_shared<Run>(owner.session_id, std::move(subject), view,
                                   validated.access.ClientSources(), std::move(output),
                                   std::move(wake), disk_);
  absl::Cleanup undo = [&] {
    queue_.Leave(*run);
    mcp_deps_.evidence.Abandon(*evidence);
  };
  const auto tracker = std::make_shared<policy::GrantTracker>(
      policy_, policy::GrantSnapshot{caller, grant}, NeedsOf(validated));
  RETURN_IF_ERROR(queue_.Join(run, tracker));
  RETURN_IF_ERROR(Admit(*run, validated, pool_key));
  std::move(undo).Cancel();
  std::move(remove_output).Cancel();

  const absl::MutexLock lock(&threads_mutex_);
  threads_.remove_if([](const std::future<void>& thread) {
    return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  try {
    // By value, so that the thread lets go of all three when it ends, and not when it is joined.
    threads_.push_back(std::async(
        std::launch::async,
        [this](std::shared_ptr<Run> owned, ValidatedRun to_run, RunDeps deps) {  // NOLINT
          RunToCompletion(*owned, to_run, deps);
        },
        run, std::move(validated),
        RunDeps{std::move(pool_key), std::move(aws_table), pool_, mcp_deps_.aws.operator_secrets,
                mcp_deps_.aws.usage, store_.masked_objects(), audit_, copies_, output_sizes_,
                store_.receipts(), evidence,
                std::make_unique<RunApprovals>(mcp_deps_.approvals, caller, run->subject()),
                tracker, OpenToolAccess(mcp_deps_, tracker, request)}));
  } catch (const std::system_error& error) {
    const absl::Status failure = ErrnoError("start a thread for the run", error.code().value());
    const v1::Run ended = Record(owner, run->subject(), view, {ResultOfError(failure)});
    if (run->subject().sink) mcp_deps_.evidence.SignReceipt(*evidence);
    run->Finish(ended);
    queue_.Leave(*run);
  }
  return run;
}

absl::Status RunManager::Admit(Run& run, const ValidatedRun& validated, const PoolKey& pool_key) {
  const v1::Run view = run.View();
  RETURN_IF_ERROR(store_.SaveRun(OwnerOf(run), view));
  audit::Fields fields = {
      {"script", view.script()},
      {"region", view.region()},
      {"kubeContext", FirstContext(validated.access.clusters)},
      {"backend", view.backend()},
      {"grant", validated.grant.name()},
      {"grantSha256", Sha256Hex(validated.grant.SerializeAsString())},
      {"image", pool_key.image->manifest.id()},
      {"language", view.language()},
      {"tools", ToolPaths(validated.runtime->FindTools(pool_key.tool_prefixes))}};
  if (validated.snippet) {
    const std::optional<std::string>& tests = validated.snippet->tests;
    fields.emplace_back("cached", view.cached());
    fields.emplace_back("testsSha256", tests ? Sha256Hex(*tests) : "");
  } else {
    fields.emplace_back("snapshotSha256", Sha256OfFiles(validated.workspace.scripts));
  }
  if (validated.recording) fields.emplace_back("ofRun", validated.recording->start.of_run());
  const char* const type = validated.recording ? "replay_start" : "run_start";
  absl::Status recorded = audit_.Append(type, run.subject(), fields).status();
  if (!recorded.ok()) Record(OwnerOf(run), run.subject(), view, {ResultOfError(recorded)});
  return recorded;
}

void RunManager::RunToCompletion(Run& run, const ValidatedRun& validated, const RunDeps& deps) {
  queue_.AwaitTurn(run);
  const std::optional<v1::RunResult> stopped = run.stop_reason();
  Execution done = stopped ? Execution{*stopped} : Execute(run, validated, deps);
  if (validated.snippet) SaveScript(run, *validated.snippet, done);
  if (validated.recording) done.result.mutable_replay();  // Even if it never started.
  const v1::Run final_view = Record(OwnerOf(run), run.subject(), run.View(), done);
  if (!validated.recording) mcp_deps_.evidence.NoteEnd(*deps.evidence);
  // Leave the queue first, so that a client that sees the result also finds the session free.
  queue_.Leave(run);
  run.Finish(final_view);

  // The client waits for none of this.
  if (!validated.recording) mcp_deps_.evidence.SignReceipt(*deps.evidence);
  done.spent.reset();
  LogIfError(audit_.Sync(), "save the audit log's head");
  LogIfError(archive_.Keep(run.owner(), final_view, validated.grant.limits()), "forget old runs");
}

void RunManager::SaveScript(const Run& run, const ValidatedSnippet& snippet, Execution& done) {
  v1::RunResult& result = done.result;
  if (!snippet.save_as || result.outcome() != v1::RunResult::OK) return;
  absl::Status recorded = disk_.CheckRoom(DiskReserve::Use::kBulk, snippet.code.size());
  if (recorded.ok()) {
    recorded =
        audit_.Append("script_save", run.subject(), {{"name", snippet.save_as->str()}}).status();
  }
  absl::StatusOr<v1::CachedScript> saved =
      recorded.ok()
          ? store_.scripts().Save(run.owner(), *snippet.save_as, snippet.code, done.description)
          : recorded;
  if (saved.ok()) {
    *result.mutable_saved() = *std::move(saved);
  } else {
    result.set_detail("the script ran, but was not cached: " + Message(saved.status()));
  }
}

v1::Run RunManager::Record(const RunOwner& owner, const audit::Subject& subject, v1::Run view,
                           const Execution& done) {
  view.set_state(v1::Run::FINISHED);
  view.set_finished_at_ms(NowMs());
  view.set_memory_bytes(0);
  audit::Fields fields = {{"outcome", OutcomeName(done.result.outcome())},
                          {"exitCode", done.result.exit_code()},
                          {"detail", done.result.detail()},
                          {"durationMs", view.finished_at_ms() - view.created_at_ms()}};
  fields.insert(fields.end(), done.kept.begin(), done.kept.end());
  const bool is_replay = done.result.has_replay();
  if (const v1::ReplayResult& replay = done.result.replay(); is_replay) {
    fields.insert(fields.end(), {{"matched", int64_t{replay.matched()}},
                                 {"matchedLoosely", int64_t{replay.matched_loosely()}},
                                 {"unanswered", int64_t{replay.unanswered()}}});
  }
  absl::Status recorded =
      audit_.Append(is_replay ? "replay_end" : "run_end", subject, fields).status();
  recorded.Update(audit_.Flush());
  *view.mutable_result() = done.result;
  // A replay's claims go only to the client that follows it.
  view.mutable_result()->clear_replay();
  NoteIfUnrecorded(recorded, view);
  NoteIfUnrecorded(store_.SaveRun(owner, view), view);
  if (is_replay) *view.mutable_result()->mutable_replay() = done.result.replay();
  durations_.Add(static_cast<double>(view.finished_at_ms() - view.created_at_ms()) / 1000);
  const std::string outcome = OutcomeName(view.result().outcome());
  LogAs(Severity::kDetail, absl::StrCat("run ", view.id(), " of ", owner.user, ": ", outcome),
        {{"SANDY_UID", absl::StrCat(owner.uid)},
         {"SANDY_USER", owner.user},
         {"SANDY_SESSION", view.session()},
         {"SANDY_RUN", view.id()},
         {"SANDY_OUTCOME", outcome}});
  return view;
}

absl::Status RunManager::Attach(uid_t owner, const std::string& id, const RunFollower& follower) {
  if (const std::shared_ptr<Run> run = queue_.Find(owner, id)) return Follow(*run, follower);
  ASSIGN_OR_RETURN(const v1::Run view, store_.FindRun(owner, id));
  if (!view.has_result()) return absl::DataLossError("the end of the run could not be recorded");
  ASSIGN_OR_RETURN(const UniqueFd output, archive_.Read(view.id()));
  return Replay(view, output.get(), follower);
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
  ASSIGN_OR_RETURN(const gateway::Renew renewal, ParseRenewal(request, run->client_sources()));
  const audit::Fields fields = {{"source", renewal.source()},
                                {"outcome", renewal.has_failure() ? "failed" : "ok"}};
  RETURN_IF_ERROR(audit_.Append("credentials_renew", run->subject(), fields).status());
  run->Renew(renewal);
  return absl::OkStatus();
}

}  // namespace sandy
