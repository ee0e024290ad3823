#include "mcp-shim/grant_hints.h"

namespace sandy::shim {
namespace {

constexpr absl::Duration kListingWait = absl::Seconds(2);

bool RunsCode(const mcp::Tool& tool) {
  return tool.AnswersTo("sandy_shell") || tool.AnswersTo("sandy_run") ||
         tool.AnswersTo("sandy_run_sandbox");
}

}  // namespace

void GrantHints::Update(std::vector<mcp::Tool>& tools) {
  const absl::StatusOr<v1::GrantedAccess> granted = daemon_.GetAccess(kListingWait);
  const bool read_only = granted.ok() && !granted->may_write();
  listed_ = read_only ? Listed::kReadOnly : Listed::kMayWrite;
  for (mcp::Tool& tool : tools) {
    if (read_only && RunsCode(tool)) tool.hints = {.read_only = true, .destructive = false};
    if (granted.ok() && tool.AnswersTo("sandy_image")) {
      tool.hints.destructive = granted->manage_images();
    }
  }
}

absl::Status GrantHints::Confirm(mcp::Call& call) const {
  const Listed listed = listed_;
  if (listed == Listed::kNever) return absl::OkStatus();
  ASSIGN_OR_RETURN(const v1::GrantedAccess granted, daemon_.GetAccess());
  if (granted.may_write() == (listed == Listed::kMayWrite)) return absl::OkStatus();
  call.MarkToolsChanged();
  if (!granted.may_write()) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "nothing ran: your grant now allows changes, but this client was told that Sandy's tools are "
      "read-only. It has been asked to list them again, so call again. If you get this error "
      "twice, have the user reconnect Sandy's MCP server");
}

}  // namespace sandy::shim
