#include "sandyd/mcp_servers/dry_run.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "sandyd/mcp_servers/decisions.h"

namespace sandy {
namespace {

// The grant as it would be if it listed this server as one that may run, and may read.
v1::Grant ListingServer(v1::Grant grant, const v1::McpServer& server) {
  const std::string entry = server.has_package() ? server.package().spec() : "*";
  v1::McpGrant& mcp = *grant.mutable_mcp();
  mcp.add_packages(entry.substr(0, entry.find_first_of("[@", 1)));
  mcp.add_programs("*");
  mcp.add_aws_readers("*");
  mcp.add_kubernetes_readers("*");
  return grant;
}

// A plan stops at its first refusal. So each of these grants has only one of the real lists. They
// are only for judging: no plan that comes from them is ever started.
std::vector<v1::Grant> TrialGrants(const v1::Grant& real, const v1::Grant& listing) {
  std::vector<v1::Grant> trials(4, listing);
  *trials[0].mutable_mcp()->mutable_packages() = real.mcp().packages();
  *trials[0].mutable_mcp()->mutable_programs() = real.mcp().programs();
  *trials[1].mutable_mcp()->mutable_aws_readers() = real.mcp().aws_readers();
  *trials[2].mutable_mcp()->mutable_kubernetes_readers() = real.mcp().kubernetes_readers();
  return trials;
}

}  // namespace

v1::McpServerStatus JudgeServer(const v1::McpConfig& config, const v1::McpServer& server,
                                const policy::Caller& caller, const v1::Grant& grant) {
  v1::McpServerStatus status;
  status.set_name(server.name());
  std::vector<std::string> refusals;
  absl::StatusOr<ServerPlan> plan = ServerPlan::Make(config, server, caller, grant);
  if (!plan.ok()) {
    refusals.push_back(Message(plan.status()));
    for (const v1::Grant& trial : TrialGrants(grant, ListingServer(grant, server))) {
      plan = ServerPlan::Make(config, server, caller, trial);
      if (plan.ok() || std::ranges::count(refusals, Message(plan.status())) > 0) continue;
      refusals.push_back(Message(plan.status()));
    }
  }
  if (plan.ok()) DescribePlan(*plan, status);

  if (server.allowed_tools().empty() && grant.mcp().tools().empty() &&
      grant.mcp().approve_tools().empty()) {
    refusals.push_back(absl::StrCat("grant \"", grant.name(), "\" lists no tools; an operator can ",
                                    R"(allow all of them with: mcp { tools: "*" })"));
  }
  status.set_error(absl::StrJoin(refusals, "\n"));
  for (const std::string& name : server.allowed_tools()) {
    const absl::Status allowed = AllowTool(grant, server, name);
    if (allowed.ok()) continue;
    v1::McpTool& tool = *status.add_tools();
    tool.set_name(name);
    tool.set_state(v1::McpTool::REFUSED);
    tool.set_reason(Message(allowed));
  }
  return status;
}

}  // namespace sandy
