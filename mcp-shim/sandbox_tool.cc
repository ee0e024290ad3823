#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "client/views/execution_view.h"
#include "mcp-shim/guidance.h"
#include "mcp-shim/sandbox_call.h"
#include "mcp-shim/tools.h"

namespace sandy::shim {
namespace {

using client::kInlineOutputBytes;
using mcp::Arguments;
using mcp::Call;
using mcp::ToolResult;
using Mode = SandboxCall::Mode;

ToolResult ToResult(client::View view, bool is_error = false) {
  return {std::move(view.text), std::move(view.json), is_error};
}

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
  return [mode, &call](v1::Output::Stream stream, absl::string_view line) {
    if (mode == Mode::kStream) {
      call.Stream(line);
    } else if (stream == v1::Output::STDOUT && absl::ConsumePrefix(&line, client::kProgressMark)) {
      call.Progress(absl::StripAsciiWhitespace(line));
    }
  };
}

ToolResult Run(State& state, const SandboxCall& asked, const Arguments& arguments, Call& call) {
  client::Pager pager(/*from=*/{}, kInlineOutputBytes, Notifier(asked.mode, call));
  client::RunOptions options = OptionsWithServers(state, arguments, call);
  options.timeout_ms = asked.timeout_ms;
  options.detach = asked.mode == Mode::kAsync;
  options.on_output = [&pager](const v1::Output& output) { pager.Add(output); };
  client::RunReport report =
      client::RunSnippet(state.daemon, arguments.String("session"), asked.snippet, options);
  if (!report.start_error.ok()) return NotStarted(report);
  report.warnings.insert(report.warnings.end(), asked.warnings.begin(), asked.warnings.end());
  if (report.detached) return ToResult(client::AsyncView(report));

  const bool is_error = IsToolError(report);
  const client::Execution execution = {std::move(report), pager.Finish(/*ended=*/true),
                                       kInlineOutputBytes};
  const auto view = asked.mode == Mode::kTest     ? client::TestView
                    : asked.mode == Mode::kStream ? client::StreamView
                                                  : client::ExecuteView;
  return ToResult(view(execution), is_error);
}

absl::StatusOr<ToolResult> RunStatus(State& state, const SandboxCall& asked, Call& call) {
  ASSIGN_OR_RETURN(client::Execution execution,
                   client::GetExecution(state.daemon, asked.execution_id,
                                        {.wait = absl::Milliseconds(asked.wait_ms),
                                         .from = asked.from,
                                         .max_bytes = kInlineOutputBytes,
                                         .stop = call.stop_token()}));
  client::RunReport& report = execution.report;
  if (client::MayHaveStaleCredentials(report.result())) state.cache.Clear();
  return ToResult(client::StatusView(execution));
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
    return ToResult(client::ListView(listed));
  }
  return Run(state, asked, arguments, call);
}

}  // namespace

mcp::Tool SandboxTool(const std::shared_ptr<State>& state) {
  return {.name = "sandy_run_sandbox",
          .aliases = {"prodisco_runSandbox"},
          .title = "Run, test or follow a TypeScript snippet",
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
