#include "sandyd/mcp_servers/gather.h"

#include <set>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <absl/synchronization/mutex.h>

#include "lib/base/crypto.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "policy/policy.h"
#include "sandyd/mcp_servers/config.h"
#include "sandyd/mcp_servers/decisions.h"
#include "sandyd/mcp_servers/dry_run.h"
#include "sandyd/mcp_servers/send_queue.h"
#include "sandyd/mcp_servers/tool_call.h"

namespace sandy {
namespace {

constexpr size_t kDefaultWorkers = 5;
constexpr size_t kMaxWorkers = 16;
constexpr size_t kMaxNoteBytes = 4000;

// Runs `work` on this thread and on up to `count` - 1 more, within the user's thread quota.
void RunInParallel(McpServerPool& server_pool, uid_t user, size_t count,
                   const std::function<void()>& work) {
  const size_t reserved =
      server_pool.ReserveThreads(user, std::clamp<size_t>(count, 1, kMaxWorkers) - 1);
  const absl::Cleanup dismiss = [&] { server_pool.ReleaseThreads(user, reserved); };
  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() < reserved) helpers.emplace_back(work);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer can do it all.
  }
  work();
}

KeepWaiting WhileWanted(const McpDeps& mcp_deps, const McpCaller& from) {
  return [&, deadline = After(absl::Seconds(from.grant.limits().timeout_seconds()))] {
    return absl::Now() < deadline && !mcp_deps.server_pool.stopping() && !from.has_left();
  };
}

absl::Status CheckRequest(const v1::GatherRequest& request) {
  if (request.goal().size() > kMaxGoalBytes || request.tasks().size() > int{kMaxGatherTasks}) {
    return absl::OutOfRangeError(absl::StrCat("a request can have at most ", kMaxGatherTasks,
                                              " tasks, and a goal of ", kMaxGoalBytes, " bytes"));
  }
  if (request.tasks().empty() == request.plan_error().empty()) {
    return absl::InvalidArgumentError("a request needs tasks, or else the reason why it has none");
  }
  std::set<std::string> ids;
  for (const v1::GatherTask& task : request.tasks()) {
    const std::string label = "the task " + Quote(task.id());
    if (task.id().empty() || task.id().size() > kMaxTaskNameBytes) {
      return absl::InvalidArgumentError(
          absl::StrCat(label, " needs an id of 1 to ", kMaxTaskNameBytes, " bytes"));
    }
    if (!ids.insert(task.id()).second) {
      return absl::InvalidArgumentError(label + " has a duplicate id");
    }
    RETURN_IF_ERROR(Annotate(CheckToolCall(task.server(), task.tool(), task.arguments()), label));
  }
  return absl::OkStatus();
}

class Gatherer {
 public:
  Gatherer(ToolAccess& tool_access, const std::shared_ptr<RunEvidence>& kept,
           const v1::GatherRequest& request, KeepWaiting keep_waiting,
           const std::function<void(const v1::GatherEvent&)>& send)
      : tool_access_(tool_access),
        request_(request),
        send_queue_(send),
        kept_(*kept),
        subject_{.uid = kept->row().uid,
                 .user = kept->row().user,
                 .session = kept->row().session,
                 .sink = kept},
        approvals_(tool_access.mcp_deps().approvals, tool_access.server_owner().snapshot().caller,
                   subject_),
        watcher_{[this](const std::string& line) { Tell(line); }, std::move(keep_waiting)} {}

  absl::Status Run() {
    RETURN_IF_ERROR(send_queue_.Start());
    audit::Fields start = {
        {"goal", request_.goal()},
        {"tasks", int64_t{request_.tasks_size()}},
        {"config", request_.config().path()},
        {"plannedBy", std::string(Utf8Prefix(request_.planned_by(), kMaxTaskNameBytes))},
        {"planError", std::string(Utf8Prefix(request_.plan_error(), kMaxNoteBytes))}};
    if (request_.config().offline()) start.emplace_back("offline", 1);
    RETURN_IF_ERROR(Record("session_start", start));

    const size_t wanted =
        request_.max_concurrent_calls() > 0 ? request_.max_concurrent_calls() : kDefaultWorkers;
    RunInParallel(tool_access_.mcp_deps().server_pool, subject_.uid,
                  std::min<size_t>(wanted, request_.tasks_size()), [this] { Work(); });
    absl::ReleasableMutexLock lock(&mutex_);
    RETURN_IF_ERROR(unrecorded_);
    const int64_t claims = claims_;
    const int64_t gaps = gaps_ + (request_.tasks().empty() ? 1 : 0);
    lock.Release();
    RETURN_IF_ERROR(Record("session_end", {{"claims", claims}, {"gaps", gaps}}));
    return tool_access_.mcp_deps().audit.Flush();
  }

 private:
  void Work() {
    const absl::MutexLock lock(&mutex_);
    while (next_ < request_.tasks_size() && unrecorded_.ok()) {
      // Create the call under the lock, so that each server's calls are queued in task order.
      const int index = next_++;
      ToolCall call(tool_access_, subject_, kept_, approvals_, request_.tasks(index), index);
      mutex_.Unlock();
      v1::GatherEvent event;
      event.set_started(index);
      send_queue_.Post(event);
      absl::StatusOr<ToolCall::Outcome> outcome = std::move(call).Make(watcher_);
      if (outcome.ok()) {
        v1::GatherResult& result = *event.mutable_finished();
        result.set_index(index);
        result.set_record(outcome->record);
        for (std::string& text : outcome->texts) result.add_texts(std::move(text));
        result.set_detail(outcome->detail);
        result.set_masked(outcome->masked);
        if (auto met = approvals_.Find(outcome->approval)) *result.mutable_approval() = *met;
        send_queue_.Send(event);
      }
      mutex_.Lock();
      unrecorded_.Update(outcome.status());
      claims_ += event.finished().texts_size();
      gaps_ += event.finished().texts().empty() ? 1 : 0;
    }
  }

  absl::Status Record(const char* type, const audit::Fields& fields) {
    v1::GatherEvent event;
    ASSIGN_OR_RETURN(*event.mutable_record(),
                     tool_access_.mcp_deps().audit.AppendAndQuote(type, subject_, fields));
    send_queue_.Send(event);
    return absl::OkStatus();
  }

  void Tell(const std::string& progress) {
    v1::GatherEvent event;
    event.set_progress(progress);
    send_queue_.Post(event);
  }

  ToolAccess& tool_access_;
  const v1::GatherRequest& request_;
  SendQueue<v1::GatherEvent> send_queue_;
  RunEvidence& kept_;
  const audit::Subject subject_;
  RunApprovals approvals_;
  const Watcher watcher_;

  absl::Mutex mutex_;
  int next_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t claims_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t gaps_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status unrecorded_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::Status Gather(const McpDeps& mcp_deps, const McpCaller& from,
                    const v1::GatherRequest& request,
                    const std::function<void(const v1::GatherEvent&)>& send) {
  RETURN_IF_ERROR(CheckRequest(request));
  ASSIGN_OR_RETURN(const auto tool_access,
                   ToolAccess::Open(mcp_deps, from.tracker, request.config()));
  const std::string id = RandomUuid();
  const ReceiptRow row = {.run_id = id,
                          .uid = from.caller.uid(),
                          .user = from.caller.Label(),
                          .session = id,
                          .started_at_ms = NowMs()};
  ASSIGN_OR_RETURN(const std::shared_ptr<RunEvidence> kept,
                   mcp_deps.evidence.Begin(row, from.grant));
  const absl::Cleanup sign = [&] { mcp_deps.evidence.SignReceipt(*kept); };
  return Gatherer(*tool_access, kept, request, WhileWanted(mcp_deps, from), send).Run();
}

absl::Status InspectServers(const McpDeps& mcp_deps, const McpCaller& from,
                            const v1::McpConfig& config,
                            const std::function<void(const v1::InspectEvent&)>& send) {
  ASSIGN_OR_RETURN(const auto tool_access, ToolAccess::Open(mcp_deps, from.tracker, config));
  v1::InspectEvent first;
  v1::BackendStatus& backend = *first.mutable_backend();
  backend.set_name(policy::BackendName(tool_access->server_owner().backend_kind));
  backend.set_granted(true);
  backend.set_usable(true);
  ASSIGN_OR_RETURN(*backend.mutable_detail(), tool_access->server_owner().backend->Describe());
  send(first);

  SendQueue<v1::InspectEvent> outbox(send);
  RETURN_IF_ERROR(outbox.Start());
  const auto tell = [&](const std::string& line) {
    v1::InspectEvent event;
    event.set_progress(line);
    outbox.Post(event);
  };
  const Watcher watcher = {tell, WhileWanted(mcp_deps, from)};
  std::atomic<int> next = 0;
  RunInParallel(mcp_deps.server_pool, from.caller.uid(),
                std::min<size_t>(config.servers_size(), kDefaultWorkers), [&] {
                  for (int index = next++; index < config.servers_size(); index = next++) {
                    v1::InspectEvent event;
                    *event.mutable_server() =
                        tool_access->Inspect(config.servers(index).name(), watcher);
                    outbox.Send(event);
                  }
                });
  return absl::OkStatus();
}

absl::Status JudgeServers(const McpDeps& mcp_deps, const McpCaller& from,
                          const v1::McpConfig& config,
                          const std::function<void(const v1::InspectEvent&)>& send) {
  RETURN_IF_ERROR(CheckMcpConfig(config));
  RETURN_IF_ERROR(ChooseServerBackend(config.runtime(), from.grant, mcp_deps.backends).status());
  for (const v1::McpServer& server : config.servers()) {
    v1::InspectEvent event;
    *event.mutable_server() = JudgeServer(config, server, from.caller, from.grant);
    send(event);
  }
  return absl::OkStatus();
}

absl::Status RepinTools(const McpDeps& mcp_deps, const McpCaller& from,
                        const v1::RepinToolsRequest& request) {
  ASSIGN_OR_RETURN(const auto tool_access,
                   ToolAccess::Open(mcp_deps, from.tracker, request.config()));
  return tool_access->Repin(request, {[](const std::string&) {}, WhileWanted(mcp_deps, from)});
}

}  // namespace sandy
