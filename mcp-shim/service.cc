#include "mcp-shim/service.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "client/config/config.h"
#include "client/runs/checks.h"
#include "client/runs/run.h"
#include "client/views/image.h"
#include "client/workspace/sessions.h"
#include "lib/base/version.h"
#include "mcp-shim/guidance.h"
#include "mcp-shim/tools.h"

namespace sandy::shim {
namespace {

using client::Daemon;
using mcp::Arguments;
using mcp::Call;
using mcp::Tool;
using mcp::ToolResult;
using Type = mcp::Parameter::Type;

ToolResult ReportToResult(const client::RunReport& report) {
  mcp::Json json = client::ToJson(report);
  if (report.detached) {
    json["message"] = "Follow it with sandy_run_sandbox, in mode status or cancel.";
  }
  return ToolResult::Of(std::move(json), IsToolError(report));
}

absl::StatusOr<ToolResult> ReportToResult(const absl::StatusOr<client::Session>& session) {
  RETURN_IF_ERROR(session.status());
  return ToolResult::Of({{"sessionName", session->record.name()},
                         {"scriptsPath", session->folder.scripts_path()},
                         {"outputPath", session->folder.output_path()}});
}

Tool CreateSessionTool(const Daemon& daemon) {
  return {.name = "sandy_create_session",
          .title = "Create a session",
          .description =
              "Create a session: a folder for an investigation's scripts and their output. Returns "
              "{sessionName, scriptsPath, outputPath}. Pass sessionName to sandy_run.",
          .hints = {.destructive = false, .open_world = false},
          .handler = [daemon](const Arguments& /*arguments*/, Call& /*call*/) {
            return ReportToResult(client::CreateSession(daemon, ""));
          }};
}

Tool ResumeSessionTool(const Daemon& daemon) {
  return {.name = "sandy_resume_session",
          .title = "Resume a session",
          .description =
              "Find a session created earlier, with its scripts and output. Returns {sessionName, "
              "scriptsPath, outputPath}.",
          .parameters = {{.name = "sessionName",
                          .description = "The session's name, such as calm-otter-ridge.",
                          .required = true}},
          .hints = {.destructive = false, .idempotent = true, .open_world = false},
          .handler = [daemon](const Arguments& arguments, Call& /*call*/) {
            return ReportToResult(client::ResumeSession(daemon, arguments.String("sessionName")));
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
  return {
      .name = "sandy_image",
      .title = "Create or delete the sandbox image",
      .description =
          "Create or delete the image (Node and the packages) that every user's sandboxes "
          "share. Create it when a run says that it is missing. That can take a few minutes, and "
          "goes on if this call times out: call again to wait for it. With a current image, "
          "create does nothing. Deleting and forcing need the grant's manage_images.",
      .parameters = {{.name = "action",
                      .description = "What to do.",
                      .required = true,
                      .choices = {"create", "delete"}},
                     {.name = "force",
                      .type = Type::kBoolean,
                      .description = "With create: rebuild even a current image."}},
      .hints = {.idempotent = true},
      .handler = [daemon](const Arguments& arguments, Call& call) {
        return ManageImage(daemon, arguments, call);
      }};
}

Tool CheckTool(const std::shared_ptr<State>& state) {
  return {.name = "sandy_check",
          .title = "Run a health check",
          .description =
              "Run a health check in a temporary session. baseline tests the sandbox, its packages "
              "and the output folder. connect calls ec2:DescribeRegions with the credentials that "
              "a run would have. Returns {exitCode, outcome, output, account, region}; exitCode "
              "0 is a pass.",
          .parameters = Joined({{.name = "action",
                                 .description = "Which check.",
                                 .required = true,
                                 .choices = {"baseline", "connect"}}},
                               AwsParameters()),
          .hints = {.read_only = true, .destructive = false, .idempotent = true},
          .handler = [state](const Arguments& arguments, Call& call) {
            const client::Check check = arguments.String("action") == "connect"
                                            ? client::Check::kConnect
                                            : client::Check::kBaseline;
            state->cache.Clear();  // A check must show whether the login works now.
            return ReportToResult(
                client::RunCheck(state->daemon, check, OptionsFor(*state, arguments, call)));
          }};
}

Tool RunTool(const std::shared_ptr<State>& state) {
  return {
      .name = "sandy_run",
      .title = "Run a TypeScript script",
      .description = kRunDescription,
      .parameters = Joined(
          {{.name = "session",
            .description = "The sessionName from sandy_create_session.",
            .required = true},
           {.name = "script",
            .description = "The script's path in the session's scripts folder, such as ec2.ts.",
            .required = true},
           {.name = "content",
            .description = "The script's source, at most 1 MiB. It replaces that file."},
           {.name = "args", .type = Type::kStrings, .description = "The script's arguments."},
           {.name = "timeout",
            .type = Type::kInteger,
            .description = "In milliseconds. The default, and the most, is the grant's limit.",
            .maximum = kMaxTimeoutMs},
           {.name = "async",
            .type = Type::kBoolean,
            .description = "Return an executionId at once, for work that may outlast this call."}},
          AccessParameters()),
      .handler = [state](const Arguments& arguments, Call& call) {
        return ReportToResult(client::RunInSession(
            state->daemon, arguments.String("session"), arguments.String("script"),
            arguments.OptionalString("content"), OptionsWithServers(*state, arguments, call)));
      }};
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

mcp::Service MakeService(const Daemon& daemon, const std::string& config, bool prodisco_names) {
  const auto state = std::make_shared<State>(daemon, config);
  mcp::Service service = {
      .name = "sandy",
      .version = std::string(Version()),
      .instructions = kInstructions,
      .tools = {CreateSessionTool(daemon), ResumeSessionTool(daemon), ImageTool(daemon),
                CheckTool(state), RunTool(state), SandboxTool(state), SearchTool(state),
                ReportSessionTool(state)},
      .resource_templates = {{.uri_template = "sandy://{+path}",
                              .name = "guides",
                              .description = "Sandy's guides and examples, by path."}}};
  if (config::Find(config)) {
    std::ranges::move(GatherTools(state), std::back_inserter(service.tools));
    service.instructions += kGatherInstructions;
  }
  if (prodisco_names) PreferAliases(service);
  return service;
}

}  // namespace sandy::shim
