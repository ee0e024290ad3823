#include "sandyd/mcp_servers/decisions.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "lib/base/text.h"
#include "policy/policy.h"
#include "sandyd/mcp_servers/config.h"
#include "sandyd/mcp_servers/read_plan.h"

namespace sandy {
namespace {

absl::Status Violation(absl::string_view why) {
  return absl::UnavailableError(
      absl::StrCat("sandbox violation: ", why, ". Sandy runs no server without its boundary"));
}

bool Lists(const google::protobuf::RepeatedPtrField<std::string>& list, const std::string& name) {
  return std::find(list.begin(), list.end(), name) != list.end();
}

template <typename Field>
void Assign(Field* field, const std::vector<std::string>& values) {
  field->Assign(values.begin(), values.end());
}

}  // namespace

absl::StatusOr<std::pair<v1::Backend, Backend*>> ChooseServerBackend(const std::string& runtime,
                                                                     const v1::Grant& grant,
                                                                     const Backends& backends) {
  std::optional<v1::Backend> kind = policy::BackendFromName(runtime);
  if (runtime.empty() || runtime == "custom") {
    kind = grant.backends().empty() ? v1::NATIVE : grant.backends(0);
  }
  if (!kind) {
    return Violation("sandbox.runtime is " + Quote(runtime) +
                     ", which Sandy cannot build; use native, docker, microvm or custom");
  }
  const absl::StatusOr<Backend*> backend = backends.Get(*kind);
  if (!backend.ok()) return Violation(backend.status().message());
  if (std::ranges::count(grant.backends(), *kind) > 0) return std::pair(*kind, *backend);
  return absl::PermissionDeniedError(absl::StrCat(
      "grant \"", grant.name(), "\" does not allow the ", policy::BackendName(*kind),
      " back end; an operator can allow it with: backends: ", v1::Backend_Name(*kind)));
}

absl::Status AllowTool(const v1::Grant& grant, const v1::McpServer& server,
                       const std::string& tool) {
  const std::string refused = "refused: the tool " + Quote(tool);
  const policy::Decision decision = policy::DecideTool(grant, tool);
  if (Lists(server.write_tools(), tool) && !decision.needs_approval) {
    return absl::PermissionDeniedError(absl::StrCat(
        refused, " is in write_allowlist, and Sandy calls a tool that writes only with approval; ",
        "an operator can allow asking for that with: mcp { approve_tools: ", Quote(tool), " }"));
  }
  if (!Lists(server.allowed_tools(), tool)) {
    return absl::PermissionDeniedError(refused + " is not in the server's allowed_tools");
  }
  return decision.IsPossible() ? absl::OkStatus()
                               : absl::PermissionDeniedError("refused: " + decision.reason);
}

void DescribePlan(const ServerPlan& plan, v1::McpServerStatus& status) {
  status.set_origin(plan.origin);
  Assign(status.mutable_hosts(), plan.Hosts());
  Assign(status.mutable_read_only_paths(), plan.Paths(/*writable=*/false));
  Assign(status.mutable_writable_paths(), plan.Paths(/*writable=*/true));
  Assign(status.mutable_reads(), DescribeReads(plan));
  Assign(status.mutable_withheld(), plan.withheld);
}

void ListOffered(const v1::Grant& grant, const ToolList& tools, v1::McpServerStatus& status) {
  for (const auto& [name, definition] : tools) {
    if (!CheckToolCall(status.name(), name, "{}").ok()) continue;
    v1::McpTool& tool = *status.add_tools();
    tool.set_name(name);
    if (const policy::Decision decision = policy::DecideTool(grant, name); decision.IsPossible()) {
      tool.set_current(definition);
    } else {
      tool.set_state(v1::McpTool::REFUSED);
      tool.set_reason(decision.reason);
    }
  }
}

}  // namespace sandy
