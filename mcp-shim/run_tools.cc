// The tools whose result is a run's report, and the one that says what a run can use.
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "client/access/view.h"
#include "client/runs/checks.h"
#include "lib/base/text.h"
#include "mcp-shim/guidance.h"
#include "mcp-shim/inline_result.h"
#include "mcp-shim/tools.h"

namespace sandy::shim {
namespace {

using mcp::Arguments;
using mcp::Call;
using mcp::Tool;
using mcp::ToolResult;
using Type = mcp::Parameter::Type;

ToolResult ReportToResult(const State& state, const Call& call, const client::RunReport& report) {
  mcp::Json json = client::ToJson(report);
  if (report.detached) {
    json["message"] = HowToFollow(state, report.run.id());
    return ToolResult::Of(std::move(json));
  }
  const std::string& whole = report.uncut_output.empty() ? report.output : report.uncut_output;
  const std::string whereabouts =
      report.run.id().empty()
          ? "the rest was not kept"
          : absl::StrCat("read it all with ", StatusCall(state, report.run.id()),
                         report.output_file.empty() ? "" : ", or in ",
                         Printable(report.output_file));
  return FitOutput(state.LimitsFor(call).result_bytes, [&](size_t max_bytes) {
    json["output"] = client::CutMiddle(whole, max_bytes, whereabouts);
    return ToolResult::Of(json, IsToolError(report));
  });
}

ToolResult RunAndReport(State& state, const Arguments& arguments, Call& call,
                        LongRuns::Runner runner) {
  const client::RunOptions options = OptionsWithServers(state, arguments, call);
  const client::RunReport report = RunForCall(state, call, options, std::move(runner));
  return report.detached && !options.detach ? StillRunning(state, report.run.id())
                                            : ReportToResult(state, call, report);
}

absl::StatusOr<ToolResult> RunShell(State& state, const Arguments& arguments, Call& call) {
  if (absl::StripAsciiWhitespace(arguments.String("command")).empty()) {
    return absl::InvalidArgumentError(R"("command" is empty; give a bash command to run)");
  }
  return RunAndReport(state, arguments, call,
                      [daemon = state.daemon, arguments](const client::RunOptions& options) {
                        return client::RunCommand(daemon, arguments.String("session"),
                                                  arguments.String("command"), options);
                      });
}

ToolResult RunScript(State& state, const Arguments& arguments, Call& call) {
  return RunAndReport(state, arguments, call,
                      [daemon = state.daemon, arguments](const client::RunOptions& options) {
                        return client::RunInSession(daemon, arguments.String("session"),
                                                    arguments.String("script"),
                                                    arguments.OptionalString("content"), options);
                      });
}

ToolResult RunHealthCheck(State& state, const Arguments& arguments, Call& call) {
  const client::Check check =
      arguments.String("action") == "connect" ? client::Check::kConnect : client::Check::kBaseline;
  state.cache.Clear();  // A check must show whether the login works now.
  return ReportToResult(state, call,
                        client::RunCheck(state.daemon, check, OptionsFor(state, arguments, call)));
}

absl::StatusOr<ToolResult> ListAccess(const State& state, const Arguments& arguments,
                                      const Call& call) {
  ASSIGN_OR_RETURN(const client::AccessOverview overview,
                   client::CollectAccess(state.daemon, state.config));
  mcp::Json json =
      client::ToJson(overview, client::AccessSelection{.filter = arguments.String("filter")});
  if (json.contains("omitted")) json["message"] = "To find what was omitted, pass filter.";
  ToolResult result = ToolResult::Of(std::move(json));
  FitLists(result, state.LimitsFor(call).result_bytes);
  return result;
}

}  // namespace

Tool ShellTool(const std::shared_ptr<State>& state) {
  return {.name = "sandy_shell",
          .title = "Run a command",
          .description = kShellDescription,
          .parameters = Joined(
              {{.name = "command", .required = true},
               {.name = "session", .description = "Optional. Keeps the files that it writes."},
               {.name = "timeout",
                .type = Type::kInteger,
                .description = "In ms. Default: the grant's limit.",
                .maximum = kMaxTimeoutMs},
               {.name = "async",
                .type = Type::kBoolean,
                .description = "Return an executionId at once."}},
              AccessParameters(Descriptions::kIncluded)),
          .handler = [state](const Arguments& arguments, Call& call) {
            return RunShell(*state, arguments, call);
          }};
}

Tool RunTool(const std::shared_ptr<State>& state) {
  return {.name = "sandy_run",
          .title = "Run a script",
          .description = kRunDescription,
          .parameters = Joined(
              {{.name = "session", .description = "From sandy_create_session.", .required = true},
               {.name = "script", .description = "A file name in scriptsPath.", .required = true},
               {.name = "content", .description = "Source to write to that file first."},
               {.name = "args", .type = Type::kStrings},
               {.name = "timeout", .type = Type::kInteger, .maximum = kMaxTimeoutMs},
               {.name = "async", .type = Type::kBoolean}},
              AccessParameters(Descriptions::kLeftOut)),
          .handler = [state](const Arguments& arguments, Call& call) {
            return RunScript(*state, arguments, call);
          }};
}

Tool CheckTool(const std::shared_ptr<State>& state) {
  return {.name = "sandy_check",
          .title = "Check health",
          .description = kCheckDescription,
          .parameters =
              Joined({{.name = "action", .required = true, .choices = {"baseline", "connect"}}},
                     TargetParameters(Descriptions::kLeftOut)),
          .hints = {.read_only = true, .destructive = false},
          .handler = [state](const Arguments& arguments, Call& call) {
            return RunHealthCheck(*state, arguments, call);
          }};
}

Tool AccessTool(const std::shared_ptr<State>& state) {
  return {.name = "sandy_access",
          .title = "List your access",
          .description = kAccessDescription,
          .parameters = {{.name = "filter", .description = "Optional text to find in long lists."}},
          .hints = {.read_only = true, .destructive = false, .open_world = false},
          .handler = [state](const Arguments& arguments, Call& call) {
            return ListAccess(*state, arguments, call);
          }};
}

}  // namespace sandy::shim
