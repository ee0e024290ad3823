#include "client/gather/servers.h"

#include <absl/strings/match.h>

#include "client/common/remote_user.h"
#include "client/config/mcp_config.h"
#include "client/credentials/server_access.h"
#include "policy/mcp.h"

namespace sandy::gather {

absl::Status LabelSandboxViolation(const absl::Status& status) {
  constexpr absl::string_view kViolation = "sandbox violation";
  return absl::IsUnavailable(status) && !absl::StartsWith(status.message(), kViolation)
             ? Annotate(status, kViolation)
             : status;
}

bool Inspection::NeedsApproval(const v1::McpTool& tool) const {
  v1::Grant grant;
  grant.mutable_mcp()->mutable_approve_tools()->Assign(approve_tools.begin(), approve_tools.end());
  return policy::DecideTool(grant, tool.name()).needs_approval;
}

absl::StatusOr<Inspection> Inspect(const client::Daemon& daemon, const config::Config& config,
                                   bool offline,
                                   const std::function<void(const std::string&)>& on_progress,
                                   const std::stop_token& stop) {
  Inspection found = {.config = config, .offline = offline, .notes = config.notes};
  ASSIGN_OR_RETURN(v1::McpConfig sent, config::ToMcpConfig(config, offline, &found.notes));
  client::AddServerCredentials(daemon, {.cancel = stop}, sent);
  std::map<std::string, v1::McpServerStatus> reported;
  const absl::Status status = daemon.InspectServers(
      sent,
      [&](const v1::InspectEvent& event) {
        if (event.has_backend()) found.backend = event.backend();
        if (event.has_progress()) on_progress(event.progress());
        if (event.has_server()) reported[event.server().name()] = event.server();
      },
      stop);
  // A missing image keeps every server from starting, and is reported as that.
  if (!absl::IsFailedPrecondition(status)) RETURN_IF_ERROR(LabelSandboxViolation(status));
  ASSIGN_OR_RETURN(const v1::GrantedAccess granted, daemon.GetAccess());
  found.approve_tools.assign(granted.approve_tools().begin(), granted.approve_tools().end());

  for (const config::ServerConfig& server : config.servers) {
    v1::McpServerStatus& entry = found.servers.emplace_back(std::move(reported[server.name]));
    if (!entry.name().empty()) continue;
    entry.set_name(server.name);
    entry.set_error(status.ok() ? "sandyd did not report on it; see its log" : Message(status));
  }
  return found;
}

absl::Status OfferServers(const std::string& flag, client::RunOptions& options) {
  const std::optional<std::string> path = config::Find(flag);
  if (!path) {
    options.mcp_absence = client::IsRemoteUser() ? "your grant has no config of MCP servers; ask "
                                                   "an operator to name one in its mcp.config"
                                                 : "no config was found; name one with -c or "
                                                   "SANDY_CONFIG, or put sandy.json in the working "
                                                   "directory";
    return absl::OkStatus();
  }
  const absl::StatusOr<config::Config> loaded = config::Load(*path);
  absl::StatusOr<v1::McpConfig> sent =
      loaded.ok() ? config::ToMcpConfig(*loaded, /*offline=*/false) : loaded.status();
  if (!sent.ok()) {
    options.mcp_absence = Message(sent.status());
    return sent.status();
  }
  options.mcp = *std::move(sent);
  return absl::OkStatus();
}

}  // namespace sandy::gather
