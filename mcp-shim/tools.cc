#include "mcp-shim/tools.h"

#include <absl/strings/str_cat.h>

#include "client/gather/servers.h"
#include "client/runs/execution.h"

namespace sandy::shim {

namespace {

using Type = mcp::Parameter::Type;

std::vector<std::string> OneAndMore(const mcp::Arguments& arguments, const char* one,
                                    const char* more) {
  std::vector<std::string> names = arguments.Strings(more);
  if (const std::string first = arguments.String(one); !first.empty()) {
    names.insert(names.begin(), first);
  }
  return names;
}

std::vector<mcp::Parameter> Described(std::vector<mcp::Parameter> parameters,
                                      Descriptions descriptions) {
  if (descriptions == Descriptions::kIncluded) return parameters;
  for (mcp::Parameter& parameter : parameters) parameter.description.clear();
  return parameters;
}

}  // namespace

std::vector<mcp::Parameter> TargetParameters(Descriptions descriptions) {
  return Described({{.name = "profile", .description = "The AWS profile."},
                    {.name = "imdsPort",
                     .type = Type::kInteger,
                     .description = "A local IMDS server, in place of profile.",
                     .maximum = UINT16_MAX},
                    {.name = "region"},
                    {.name = "kubeContext", .description = "Default: the current one."}},
                   descriptions);
}

std::vector<mcp::Parameter> AccessParameters(Descriptions descriptions) {
  return Joined(TargetParameters(descriptions),
                {{.name = "profiles", .type = Type::kStrings},
                 {.name = "kubeContexts", .type = Type::kStrings},
                 {.name = "backend", .choices = {"native", "docker", "microvm"}}});
}

std::vector<mcp::Parameter> Joined(std::vector<mcp::Parameter> first,
                                   const std::vector<mcp::Parameter>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

client::RunOptions OptionsFor(State& state, const mcp::Arguments& arguments, mcp::Call& call) {
  return {.args = arguments.Strings("args"),
          .region = arguments.String("region"),
          .imds_port = static_cast<uint16_t>(arguments.Integer("imdsPort")),
          .profiles = OneAndMore(arguments, "profile", "profiles"),
          .kube_contexts = OneAndMore(arguments, "kubeContext", "kubeContexts"),
          .backend = arguments.String("backend"),
          .timeout_ms = arguments.Integer("timeout"),
          .detach = arguments.Boolean("async"),
          .cache = &state.cache,
          .cancel = call.stop_token(),
          .on_progress = [&call](const std::string& message) { call.Progress(message); }};
}

client::RunOptions OptionsWithServers(State& state, const mcp::Arguments& arguments,
                                      mcp::Call& call) {
  client::RunOptions options = OptionsFor(state, arguments, call);
  gather::OfferServers(state.config, options).IgnoreError();
  return options;
}

client::RunReport RunForCall(State& state, mcp::Call& call, const client::RunOptions& options,
                             LongRuns::Runner runner) {
  const absl::Status confirmed = state.hints.Confirm(call);
  if (!confirmed.ok()) return client::NotStarted(confirmed);
  return state.long_runs.Run(std::move(runner), options, state.LimitsFor(call).wait);
}

mcp::ToolResult StillRunning(const State& state, const std::string& run_id) {
  const absl::StatusOr<client::Execution> now = client::GetExecution(state.daemon, run_id, {});
  return mcp::ToolResult::Of({{"executionId", run_id},
                              {"state", now.ok() ? client::StateOf(now->report.run) : "pending"},
                              {"message", "It goes on in the background, so do not run it again. " +
                                              HowToFollow(state, run_id)}});
}

std::string StatusCall(const State& state, const std::string& run_id) {
  return absl::StrCat(state.sandbox_tool, R"( {"mode":"status","executionId":")", run_id,
                      R"(","wait":true})");
}

std::string HowToFollow(const State& state, const std::string& run_id) {
  return absl::StrCat("For its result, call ", StatusCall(state, run_id),
                      R"(. Mode "cancel" stops it.)");
}

bool IsToolError(const client::RunReport& report) {
  const v1::RunResult::Outcome outcome = report.result().outcome();
  return (!report.start_error.ok() && !absl::IsFailedPrecondition(report.start_error)) ||
         outcome == v1::RunResult::BAD_REQUEST || outcome == v1::RunResult::REFUSED ||
         outcome == v1::RunResult::NO_BOUNDARY;
}

}  // namespace sandy::shim
