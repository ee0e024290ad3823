#include "sandyd/mcp_servers/gather.h"

#include <set>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "policy/policy.h"
#include "sandyd/mcp_servers/config.h"
#include "sandyd/mcp_servers/send_queue.h"
#include "sandyd/mcp_servers/tool_call.h"

namespace sandy {
namespace {

constexpr size_t kDefaultWorkers = 5;
constexpr size_t kMaxWorkers = 16;
constexpr size_t kMaxNoteBytes = 4000;

// Runs `work` on this thread and on up to `count` - 1 more, as far as the user's allowance goes.
void WorkTogether(Fleet& fleet, uid_t user, size_t count, const std::function<void()>& work) {
  const size_t hired = fleet.Hire(user, std::clamp<size_t>(count, 1, kMaxWorkers) - 1);
  const absl::Cleanup dismiss = [&] { fleet.Dismiss(user, hired); };
  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() < hired) helpers.emplace_back(work);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer can do it all.
  }
  work();
}

KeepWaiting WhileWanted(const Hosting& hosting, const McpCaller& from) {
  return [&, deadline = After(absl::Seconds(from.grant.limits().timeout_seconds()))] {
    return absl::Now() < deadline && !hosting.fleet.stopping() && !from.has_left();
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
  Gatherer(Toolbox& toolbox, const v1::GatherRequest& request, KeepWaiting keep_waiting,
           const std::function<void(const v1::GatherEvent&)>& send)
      : toolbox_(toolbox),
        request_(request),
        outbox_(send),
        subject_{toolbox.patron().subject.uid, toolbox.patron().subject.user, RandomUuid()},
        watcher_{[this](const std::string& line) { Tell(line); }, std::move(keep_waiting)} {}

  absl::Status Run() {
    RETURN_IF_ERROR(outbox_.Start());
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
    WorkTogether(toolbox_.hosting().fleet, subject_.uid,
                 std::min<size_t>(wanted, request_.tasks_size()), [this] { Work(); });
    RETURN_IF_ERROR(unrecorded_);
    const int64_t gaps = gaps_ + (request_.tasks().empty() ? 1 : 0);
    RETURN_IF_ERROR(Record("session_end", {{"claims", claims_}, {"gaps", gaps}}));
    return toolbox_.hosting().audit.Flush();
  }

 private:
  void Work() {
    std::unique_lock lock(mutex_);
    while (next_ < request_.tasks_size() && unrecorded_.ok()) {
      // Under the lock, so that a server's calls take their turns in the order of the tasks.
      const int index = next_++;
      ToolCall call(toolbox_, subject_, request_.tasks(index), index);
      lock.unlock();
      v1::GatherEvent event;
      event.set_started(index);
      outbox_.Post(event);
      absl::StatusOr<ToolCall::Outcome> outcome = std::move(call).Make(watcher_);
      if (outcome.ok()) {
        v1::GatherResult& result = *event.mutable_finished();
        result.set_index(index);
        result.set_record(outcome->record);
        for (std::string& text : outcome->texts) result.add_texts(std::move(text));
        result.set_detail(outcome->detail);
        result.set_masked(outcome->masked);
        outbox_.Send(event);
      }
      lock.lock();
      unrecorded_.Update(outcome.status());
      claims_ += event.finished().texts_size();
      gaps_ += event.finished().texts().empty() ? 1 : 0;
    }
  }

  absl::Status Record(const char* type, const audit::Fields& fields) {
    v1::GatherEvent event;
    ASSIGN_OR_RETURN(*event.mutable_record(),
                     toolbox_.hosting().audit.AppendAndQuote(type, subject_, fields));
    outbox_.Send(event);
    return absl::OkStatus();
  }

  void Tell(const std::string& progress) {
    v1::GatherEvent event;
    event.set_progress(progress);
    outbox_.Post(event);
  }

  Toolbox& toolbox_;
  const v1::GatherRequest& request_;
  Outbox<v1::GatherEvent> outbox_;
  const audit::Subject subject_;
  const Watcher watcher_;

  std::mutex mutex_;
  int next_ = 0;
  int64_t claims_ = 0;
  int64_t gaps_ = 0;
  absl::Status unrecorded_;
};

}  // namespace

absl::Status Gather(const Hosting& hosting, const McpCaller& from, const v1::GatherRequest& request,
                    const std::function<void(const v1::GatherEvent&)>& send) {
  RETURN_IF_ERROR(CheckRequest(request));
  ASSIGN_OR_RETURN(const auto toolbox,
                   Toolbox::Open(hosting, from.caller, from.grant, request.config()));
  return Gatherer(*toolbox, request, WhileWanted(hosting, from), send).Run();
}

absl::Status InspectServers(const Hosting& hosting, const McpCaller& from,
                            const v1::McpConfig& config,
                            const std::function<void(const v1::InspectEvent&)>& send) {
  ASSIGN_OR_RETURN(const auto toolbox, Toolbox::Open(hosting, from.caller, from.grant, config));
  v1::InspectEvent first;
  v1::BackendStatus& backend = *first.mutable_backend();
  backend.set_name(policy::BackendName(toolbox->patron().backend_kind));
  backend.set_granted(true);
  backend.set_usable(true);
  ASSIGN_OR_RETURN(*backend.mutable_detail(), toolbox->patron().backend->Describe());
  send(first);

  Outbox<v1::InspectEvent> outbox(send);
  RETURN_IF_ERROR(outbox.Start());
  const auto tell = [&](const std::string& line) {
    v1::InspectEvent event;
    event.set_progress(line);
    outbox.Post(event);
  };
  const Watcher watcher = {tell, WhileWanted(hosting, from)};
  std::atomic<int> next = 0;
  WorkTogether(hosting.fleet, from.caller.uid(),
               std::min<size_t>(config.servers_size(), kDefaultWorkers), [&] {
                 for (int index = next++; index < config.servers_size(); index = next++) {
                   v1::InspectEvent event;
                   *event.mutable_server() =
                       toolbox->Inspect(config.servers(index).name(), watcher);
                   outbox.Send(event);
                 }
               });
  return absl::OkStatus();
}

absl::Status RepinTools(const Hosting& hosting, const McpCaller& from,
                        const v1::RepinToolsRequest& request) {
  ASSIGN_OR_RETURN(const auto toolbox,
                   Toolbox::Open(hosting, from.caller, from.grant, request.config()));
  return toolbox->Repin(request, {[](const std::string&) {}, WhileWanted(hosting, from)});
}

}  // namespace sandy
