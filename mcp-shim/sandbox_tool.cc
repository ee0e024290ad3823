#include <algorithm>

#include "client/views/execution_view.h"
#include "mcp-shim/guidance.h"
#include "mcp-shim/inline_result.h"
#include "mcp-shim/sandbox_call.h"
#include "mcp-shim/tools.h"

namespace sandy::shim {
namespace {

using mcp::Arguments;
using mcp::Call;
using mcp::ToolResult;
using Mode = SandboxCall::Mode;

ToolResult ToResult(client::View view) { return {std::move(view.text), std::move(view.json)}; }

ToolResult BadCall(const absl::Status& error) {
  const std::string message = client::StripEscapes(error.message());
  return {"Error: " + message, {{"success", false}, {"error", message}}, /*is_error=*/true};
}

ToolResult NotStarted(const client::RunReport& report) {
  ToolResult result = BadCall(report.start_error);
  result.structured["outcome"] = client::OutcomeName(report.result().outcome());
  result.is_error = IsToolError(report);
  return result;
}

client::Pager::LineListener Notifier(Mode mode, Call& call) {
  return [mode, &call](v1::Output::Stream /*stream*/, absl::string_view line) {
    if (mode == Mode::kStream) {
      call.Stream(line);
    } else if (const auto message = client::ProgressMessage(line)) {
      call.Progress(*message);
    }
  };
}

// If `view` of the execution is too long for the client, reads a shorter page of its output.
ToolResult FitPage(const State& state, const Call& call, client::Execution execution,
                   const client::OutputOffsets& from,
                   client::View (*view)(const client::Execution&)) {
  return FitOutput(state.LimitsFor(call).result_bytes, [&](size_t max_bytes) {
    if (max_bytes < execution.max_bytes && max_bytes < execution.page.both.size()) {
      absl::StatusOr<client::Execution> again = client::GetExecution(
          state.daemon, execution.report.run.id(), {.from = from, .max_bytes = max_bytes});
      if (again.ok()) execution.page = std::move(again->page);
    }
    execution.max_bytes = max_bytes;
    return ToResult(view(execution));
  });
}

ToolResult Run(State& state, const SandboxCall& asked, const Arguments& arguments, Call& call) {
  const size_t page_bytes = FirstPageBytes(state.LimitsFor(call).result_bytes);
  client::Pager pager(/*from=*/{}, page_bytes, Notifier(asked.mode, call));
  client::RunOptions options = OptionsWithServers(state, arguments, call);
  options.timeout_ms = asked.timeout_ms;
  options.detach = asked.mode == Mode::kAsync;
  options.on_output = [&pager](const v1::Output& output) { pager.Add(output); };
  client::RunReport report =
      RunForCall(state, call, options,
                 [daemon = state.daemon, session = arguments.String("session"),
                  snippet = asked.snippet](const client::RunOptions& attended) {
                   return client::RunSnippet(daemon, session, snippet, attended);
                 });
  if (!report.start_error.ok()) return NotStarted(report);
  if (report.detached && !options.detach) return StillRunning(state, report.run.id());
  report.warnings.insert(report.warnings.end(), asked.warnings.begin(), asked.warnings.end());
  if (report.detached) return ToResult(client::AsyncView(report));

  const bool is_error = IsToolError(report);
  const auto view = asked.mode == Mode::kTest     ? client::TestView
                    : asked.mode == Mode::kStream ? client::StreamView
                                                  : client::ExecuteView;
  ToolResult result =
      FitPage(state, call, {std::move(report), pager.Finish(/*ended=*/true), page_bytes},
              /*from=*/{}, view);
  result.is_error = is_error;
  return result;
}

absl::StatusOr<ToolResult> RunStatus(State& state, const SandboxCall& asked, Call& call) {
  const ClientLimits limits = state.LimitsFor(call);
  ASSIGN_OR_RETURN(
      client::Execution execution,
      client::GetExecution(state.daemon, asked.execution_id,
                           {.wait = std::min(absl::Milliseconds(asked.wait_ms), limits.wait),
                            .from = asked.from,
                            .max_bytes = FirstPageBytes(limits.result_bytes),
                            .stop = call.stop_token()}));
  if (client::MayHaveStaleCredentials(execution.report.result())) state.cache.Clear();
  return FitPage(state, call, std::move(execution), asked.from, client::StatusView);
}

absl::StatusOr<ToolResult> Handle(State& state, const Arguments& arguments, Call& call) {
  ASSIGN_OR_RETURN(const SandboxCall asked, SandboxCall::Parse(arguments));
  if (asked.mode == Mode::kStatus) return RunStatus(state, asked, call);
  if (asked.mode == Mode::kCancel) {
    ASSIGN_OR_RETURN(const client::Cancellation cancellation,
                     client::CancelExecution(state.daemon, asked.execution_id, call.stop_token()));
    return ToResult(client::CancelView(cancellation));
  }
  if (asked.mode == Mode::kList) {
    ASSIGN_OR_RETURN(
        const v1::ListRunsResponse listed,
        client::ListExecutions(state.daemon, asked.states, asked.limit, asked.completed_within_ms));
    ToolResult result = ToResult(client::ListView(listed));
    FitLists(result, state.LimitsFor(call).result_bytes);
    return result;
  }
  return Run(state, asked, arguments, call);
}

}  // namespace

mcp::Tool SandboxTool(const std::shared_ptr<State>& state) {
  return {.name = "sandy_run_sandbox",
          .aliases = {"prodisco_runSandbox"},
          .title = "Run a snippet, or follow a run",
          .description = kSandboxDescription,
          .parameters = SandboxParameters(),
          .handler =
              [state](const Arguments& arguments, Call& call) {
                const absl::StatusOr<ToolResult> handled = Handle(*state, arguments, call);
                ToolResult result = handled.ok() ? *handled : BadCall(handled.status());
                result.structured["mode"] = ModeName(arguments.String("mode"));
                return result;
              },
          .on_error =
              [](const absl::Status& error, const mcp::Json& given) {
                ToolResult result = BadCall(error);
                result.structured["mode"] = ModeName(client::StringMember(given, "mode"));
                return result;
              }};
}

}  // namespace sandy::shim
