// What the tools that run code share.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/credentials/access_cache.h"
#include "client/runs/run.h"
#include "lib/mcp/tool.h"
#include "mcp-shim/grant_hints.h"
#include "mcp-shim/long_runs.h"
#include "mcp-shim/service.h"

namespace sandy::shim {

// The largest delay that JavaScript's timers take. The grant sets the real limit.
inline constexpr uint64_t kMaxTimeoutMs = INT32_MAX;

// What lasts from one call to the next.
struct State {
  State(const client::Daemon& reached, const Settings& settings)
      : daemon(reached),
        config(settings.config),
        overrides(settings.limits),
        sandbox_tool(settings.prodisco_names ? "prodisco_runSandbox" : "sandy_run_sandbox"),
        hints(reached) {}

  ClientLimits LimitsFor(const mcp::Call& call) const { return LimitsOf(call.client(), overrides); }

  const client::Daemon daemon;
  const std::string config;  // What -c named, if anything. Each call finds and reads it afresh.
  const LimitOverrides overrides;
  const std::string sandbox_tool;  // The name under which it is listed.
  client::AccessCache cache;
  GrantHints hints;
  LongRuns long_runs;  // Last, as its threads use the cache.
};

// Only sandy_shell describes the parameters that several tools share, to keep the list short.
enum class Descriptions { kIncluded, kLeftOut };

// profile, imdsPort, region and kubeContext.
std::vector<mcp::Parameter> TargetParameters(Descriptions descriptions);
// Those, with profiles, kubeContexts and backend.
std::vector<mcp::Parameter> AccessParameters(Descriptions descriptions);

std::vector<mcp::Parameter> Joined(std::vector<mcp::Parameter> first,
                                   const std::vector<mcp::Parameter>& second);

// From whichever of those parameters, `args`, `timeout` and `async` the tool has.
client::RunOptions OptionsFor(State& state, const mcp::Arguments& arguments, mcp::Call& call);

// The same, with the config's servers. A faulty config fails only the script's calls to them.
client::RunOptions OptionsWithServers(State& state, const mcp::Arguments& arguments,
                                      mcp::Call& call);

// Runs `runner` unless the hints are out of date. If the client would give up before the run ends,
// the report is `detached`, and the call should be answered with StillRunning.
client::RunReport RunForCall(State& state, mcp::Call& call, const client::RunOptions& options,
                             LongRuns::Runner runner);
mcp::ToolResult StillRunning(const State& state, const std::string& run_id);

// The call that reads a run's output, and a sentence about following the run.
std::string StatusCall(const State& state, const std::string& run_id);
std::string HowToFollow(const State& state, const std::string& run_id);

// A script that fails is an ordinary result. So is a missing image, because existing prompts expect
// an exit code for it. A bad or refused call, or one for which no sandbox can be built, is a tool
// error.
bool IsToolError(const client::RunReport& report);

mcp::Tool ShellTool(const std::shared_ptr<State>& state);
mcp::Tool AccessTool(const std::shared_ptr<State>& state);
mcp::Tool ApprovalTool(const std::shared_ptr<State>& state);
mcp::Tool RunTool(const std::shared_ptr<State>& state);
mcp::Tool CheckTool(const std::shared_ptr<State>& state);
mcp::Tool SandboxTool(const std::shared_ptr<State>& state);
mcp::Tool SearchTool(const std::shared_ptr<State>& state);
mcp::Tool ReportSessionTool(const std::shared_ptr<State>& state);
// Those that need a config.
std::vector<mcp::Tool> GatherTools(const std::shared_ptr<State>& state);

}  // namespace sandy::shim
