#include "client/gather/gather.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "client/common/shape_masking.h"
#include "client/config/mcp_config.h"
#include "client/credentials/server_access.h"
#include "client/gather/servers.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::gather {
namespace {

using Kind = Progress::Kind;

absl::StatusOr<v1::GatherRequest> ToCall(const config::Config& config, const Request& request,
                                         const Options& options) {
  v1::GatherRequest call;
  ASSIGN_OR_RETURN(*call.mutable_config(), config::ToMcpConfig(config, options.offline));
  call.set_goal(ToValidUtf8(client::MaskShapes(request.goal)));
  for (const Task& task : request.tasks) {
    v1::GatherTask& added = *call.add_tasks();
    added.set_id(task.id);
    added.set_server(task.server);
    added.set_tool(task.tool);
    added.set_arguments(task.arguments);
  }
  call.set_max_concurrent_calls(config.max_concurrent_calls);
  call.set_planned_by(ToValidUtf8(options.planned_by));
  call.set_plan_error(ToValidUtf8(options.plan_error));
  return call;
}

Task TaskAt(const Request& request, size_t index) {
  if (index >= request.tasks.size()) return {};
  const Task& task = request.tasks[index];
  return {task.id, task.server, task.tool};
}

std::optional<Progress> ProgressOf(const v1::GatherEvent& event, const Request& request) {
  if (event.has_progress()) return Progress{.kind = Kind::kInstalling, .text = event.progress()};
  if (event.has_started()) return Progress{Kind::kStarted, TaskAt(request, event.started())};
  if (!event.has_finished()) return std::nullopt;
  const v1::GatherResult& result = event.finished();
  const absl::StatusOr<report::AuditRecord> record = report::AuditRecord::Parse(result.record());
  return Progress{.kind = result.texts().empty() ? Kind::kFailed : Kind::kSucceeded,
                  .task = TaskAt(request, result.index()),
                  .text = result.detail(),
                  .duration_ms = record.ok() ? record->Number("durationMs") : 0};
}

// Tasks that make the same call share an approval, and its latest state is its highest.
void NoteApproval(const v1::Approval& approval, approvals::List& met) {
  const auto known = std::ranges::find(met, approval.id(), &v1::Approval::id);
  if (known == met.end()) {
    *met.Add() = approval;
  } else if (approval.state() > known->state()) {
    *known = approval;
  }
}

}  // namespace

absl::StatusOr<report::Destination> DestinationOf(const Request& request,
                                                  const config::Config& config) {
  ASSIGN_OR_RETURN(const report::Format format, report::FormatNamed(config.report_format));
  absl::StatusOr<report::Destination> destination = report::Destination::Inside(
      config.report_dir, request.file.empty()
                             ? absl::StrCat("report-", NowMs(), report::ExtensionOf(format))
                             : request.file);
  RETURN_IF_ERROR(Annotate(destination.status(), "report.file"));
  return destination;
}

absl::StatusOr<Gathered> Gather(const client::Daemon& daemon, const config::Config& config,
                                const Request& request, const Options& options) {
  ASSIGN_OR_RETURN(v1::GatherRequest call, ToCall(config, request, options));
  const auto is_called = [&request](const std::string& server) {
    return std::ranges::count(request.tasks, server, &Task::server) > 0;
  };
  client::AddServerCredentials(daemon, {.is_wanted = is_called, .cancel = options.stop},
                               *call.mutable_config());
  std::vector<std::string> transcript;
  std::vector<v1::GatherResult> results;
  const auto listener = [&](const v1::GatherEvent& event) {
    if (event.has_record()) transcript.push_back(event.record());
    if (event.has_finished()) transcript.push_back(results.emplace_back(event.finished()).record());
    if (!options.on_progress) return;
    if (const auto progress = ProgressOf(event, request)) options.on_progress(*progress);
  };
  const absl::Status status = daemon.Gather(call, listener, options.stop);
  if (absl::IsCancelled(status) && options.stop.stop_requested()) {
    return absl::CancelledError(absl::StrCat("cancelled after ", results.size(), " of ",
                                             request.tasks.size(),
                                             " call(s); no report was written"));
  }
  RETURN_IF_ERROR(LabelSandboxViolation(status));
  if (transcript.empty()) return absl::InternalError("sandyd sent no record; see its log");

  ASSIGN_OR_RETURN(const report::AuditRecord start, report::AuditRecord::Parse(transcript.front()));
  ASSIGN_OR_RETURN(report::Snapshot snapshot, report::Snapshot::Take(daemon, start.session()));
  ASSIGN_OR_RETURN(report::Report made, report::Report::OfGather(std::move(snapshot), results,
                                                                 {request.title, request.summary}));
  if (options.on_progress) {
    options.on_progress(
        {.kind = Kind::kDone, .claims = made.claims().size(), .gaps = made.gaps().size()});
  }
  Gathered gathered = {call.goal(), std::move(made), std::move(transcript)};
  std::ranges::sort(results, {}, &v1::GatherResult::index);
  for (const v1::GatherResult& result : results) {
    gathered.masked.Add("tool " + TaskAt(request, result.index()).tool, result.masked());
    if (result.has_approval()) NoteApproval(result.approval(), gathered.approvals);
  }
  return gathered;
}

}  // namespace sandy::gather
