#include "mcp-shim/service.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "client/config/config.h"
#include "client/views/image.h"
#include "client/workspace/sessions.h"
#include "lib/base/version.h"
#include "mcp-shim/guidance.h"
#include "mcp-shim/inline_result.h"
#include "mcp-shim/tools.h"

namespace sandy::shim {
namespace {

using client::Daemon;
using mcp::Arguments;
using mcp::Call;
using mcp::Tool;
using mcp::ToolResult;
using Type = mcp::Parameter::Type;

absl::StatusOr<ToolResult> SessionToResult(const absl::StatusOr<client::Session>& session) {
  RETURN_IF_ERROR(session.status());
  client::Json result = {{"sessionName", session->record.name()},
                         {"scriptsPath", session->folder.scripts_path()},
                         {"outputPath", session->folder.output_path()}};
  if (!session->warnings.empty()) result["warnings"] = session->warnings;
  return ToolResult::Of(std::move(result));
}

Tool CreateSessionTool(const Daemon& daemon) {
  return {.name = "sandy_create_session",
          .title = "Create a session",
          .description =
              "Create a folder that keeps an investigation's scripts, files and evidence. "
              "sandy_run needs one.",
          .hints = {.destructive = false, .open_world = false},
          .handler = [daemon](const Arguments& /*arguments*/, Call& /*call*/) {
            return SessionToResult(client::CreateSession(daemon, ""));
          }};
}

Tool ResumeSessionTool(const Daemon& daemon) {
  return {.name = "sandy_resume_session",
          .title = "Resume a session",
          .description = "Find an earlier session's folders.",
          .parameters = {{.name = "sessionName", .required = true}},
          .hints = {.destructive = false, .idempotent = true, .open_world = false},
          .handler = [daemon](const Arguments& arguments, Call& /*call*/) {
            return SessionToResult(client::ResumeSession(daemon, arguments.String("sessionName")));
          }};
}

absl::StatusOr<ToolResult> ManageImage(const Daemon& daemon, const Arguments& arguments,
                                       Call& call) {
  const std::string action = arguments.String("action");
  if (action == "create") {
    const auto progress = [&call](const std::string& line) { call.Progress(line); };
    RETURN_IF_ERROR(
        daemon.CreateImage(arguments.Boolean("force"), progress, call.stop_token()).status());
  } else {
    RETURN_IF_ERROR(daemon.DeleteImage().status());
  }
  const std::string message = absl::StrCat("Image ", action, " complete.");
  return ToolResult{.text = message, .structured = {{"message", message}}};
}

Tool ImageTool(const Daemon& daemon) {
  return {.name = "sandy_image",
          .title = "Manage the image",
          .description =
              "Create the shared sandbox image if a run asks for it, or delete it. An outdated one "
              "often still serves. It takes minutes: call again to keep waiting.",
          .parameters = {{.name = "action", .required = true, .choices = {"create", "delete"}},
                         {.name = "force", .type = Type::kBoolean}},
          .hints = {.idempotent = true},
          .handler = [daemon](const Arguments& arguments, Call& call) {
            return ManageImage(daemon, arguments, call);
          }};
}

Tool WithListsFitted(Tool tool, const std::shared_ptr<State>& state) {
  tool.handler = [state, handler = std::move(tool.handler)](const Arguments& arguments,
                                                            Call& call) {
    absl::StatusOr<ToolResult> result = handler(arguments, call);
    if (result.ok()) FitLists(*result, state->LimitsFor(call).result_bytes);
    return result;
  };
  return tool;
}

// Lists each tool that has a "prodisco_" alias under that alias, and uses it in the descriptions
// and instructions too.
void PreferAliases(mcp::Service& service) {
  std::vector<std::pair<std::string, std::string>> renamed;
  for (Tool& tool : service.tools) {
    if (tool.aliases.empty() || !absl::StartsWith(tool.aliases.front(), "prodisco_")) continue;
    renamed.emplace_back(tool.name, tool.aliases.front());
    std::swap(tool.name, tool.aliases.front());
  }
  absl::StrReplaceAll(renamed, &service.instructions);
  for (Tool& tool : service.tools) absl::StrReplaceAll(renamed, &tool.description);
}

}  // namespace

mcp::Service MakeService(const Daemon& daemon, const Settings& settings) {
  const auto state = std::make_shared<State>(daemon, settings);
  mcp::Service service = {
      .name = "sandy",
      .version = std::string(Version()),
      .instructions = kInstructions,
      .tools = {ShellTool(state), AccessTool(state), RunTool(state), SandboxTool(state),
                WithListsFitted(SearchTool(state), state), CreateSessionTool(daemon),
                ResumeSessionTool(daemon), ReportSessionTool(state), ApprovalTool(state),
                CheckTool(state), ImageTool(daemon)},
      .resource_templates = {{.uri_template = "sandy://{+path}",
                              .name = "guides",
                              .description = "Sandy's guides and examples, by path."}},
      .update_hints = [state](std::vector<Tool>& tools) { state->hints.Update(tools); }};
  if (config::Find(settings.config)) {
    std::ranges::move(GatherTools(state), std::back_inserter(service.tools));
    service.instructions += kGatherInstructions;
  }
  if (settings.prodisco_names) PreferAliases(service);
  return service;
}

}  // namespace sandy::shim
