// What the tools that run code share.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/credentials/access_cache.h"
#include "client/runs/run.h"
#include "lib/mcp/tool.h"

namespace sandy::shim {

// The largest delay that JavaScript's timers take. The grant sets the real limit.
inline constexpr uint64_t kMaxTimeoutMs = INT32_MAX;

// What lasts from one call to the next.
struct State {
  State(const client::Daemon& reached, std::string config_flag)
      : daemon(reached), config(std::move(config_flag)) {}

  const client::Daemon daemon;
  const std::string config;  // What -c named, if anything. Each call finds and reads it afresh.
  client::AccessCache cache;
};

// profile, imdsPort and region.
std::vector<mcp::Parameter> AwsParameters();
// Those, with profiles, kubeContext, kubeContexts and backend.
std::vector<mcp::Parameter> AccessParameters();

std::vector<mcp::Parameter> Joined(std::vector<mcp::Parameter> first,
                                   const std::vector<mcp::Parameter>& second);

// From whichever of those parameters, `args`, `timeout` and `async` the tool has.
client::RunOptions OptionsFor(State& state, const mcp::Arguments& arguments, mcp::Call& call);

// The same, with the config's servers. A faulty config fails only the script's calls to them.
client::RunOptions OptionsWithServers(State& state, const mcp::Arguments& arguments,
                                      mcp::Call& call);

// A script that fails is an ordinary result. So is a missing image, because existing prompts expect
// an exit code for it. A bad or refused call, or one for which no sandbox can be built, is a tool
// error.
bool IsToolError(const client::RunReport& report);

mcp::Tool SandboxTool(const std::shared_ptr<State>& state);
mcp::Tool SearchTool(const std::shared_ptr<State>& state);
mcp::Tool ReportSessionTool(const std::shared_ptr<State>& state);
// Those that need a config.
std::vector<mcp::Tool> GatherTools(const std::shared_ptr<State>& state);

}  // namespace sandy::shim
