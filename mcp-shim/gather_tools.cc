// The tools for third-party MCP servers and for reports.
#include <algorithm>
#include <filesystem>

#include <absl/strings/str_cat.h>

#include "client/gather/status_view.h"
#include "client/gather/view.h"
#include "client/report/session.h"
#include "lib/base/file.h"
#include "mcp-shim/guidance.h"
#include "mcp-shim/inline_result.h"
#include "mcp-shim/tools.h"

namespace sandy::shim {
namespace {

using mcp::Arguments;
using mcp::Call;
using mcp::Json;
using mcp::Parameter;
using mcp::Tool;
using mcp::ToolResult;
using Type = Parameter::Type;

// Leaves room for the fields that say what was cut.
size_t FindingsLimit(const State& state, const Call& call) {
  constexpr size_t kRoomForNotice = 700;
  return std::min(kInlineResultBytes, state.LimitsFor(call).result_bytes - kRoomForNotice);
}

void MarkTruncated(Json& result, const std::string& whole) {
  result["truncated"] = true;
  result["truncatedMessage"] =
      "This result was too long. An entry with cutFromBytes shows only its start, and "
      "counts such as omittedClaims and omittedGaps say how many are left out. " +
      whole;
}

// ---- sandy_status

// Keeps only the server and tool that were asked for. False if there is no match.
bool Narrow(Json& servers, const std::string& server, const std::string& tool) {
  const auto keep = [](Json& list, const std::string& name) {
    std::erase_if(list.get_ref<Json::array_t&>(),
                  [&name](const Json& entry) { return !name.empty() && entry["name"] != name; });
    return name.empty() || !list.empty();
  };
  const bool has_server = keep(servers, server);
  bool has_tool = tool.empty();
  for (Json& each : servers) has_tool |= keep(each["tools"], tool);
  return has_server && has_tool;
}

absl::StatusOr<ToolResult> ServersStatus(const State& state, const Arguments& arguments,
                                         Call& call) {
  ASSIGN_OR_RETURN(const config::Config config, config::FindAndLoad(state.config));
  ASSIGN_OR_RETURN(
      const gather::Inspection inspection,
      gather::Inspect(
          state.daemon, config, /*offline=*/false,
          [&call](const std::string& line) { call.Progress(line); }, call.stop_token()));
  Json status = gather::ToJson(inspection, gather::Definitions::kIncluded);
  if (!Narrow(status["mcp"]["servers"], arguments.String("server"), arguments.String("tool"))) {
    return absl::NotFoundError(
        "no such server or tool is allowed and up; call sandy_status with no arguments to list "
        "them");
  }
  // A single tool's definition is never cut: part of one is useless, and the daemon bounds its
  // size.
  if (arguments.String("tool").empty() && FitStatus(status, FindingsLimit(state, call))) {
    status["truncated"] = true;
    status["truncatedMessage"] =
        "The input schemas did not fit. Call again with server, or with server and tool.";
  }
  return ToolResult::Of(std::move(status));
}

// ---- sandy_gather and sandy_report

std::vector<Parameter> RequestParameters() {
  return {{.name = "goal", .required = true},
          {.name = "gather",
           .type = Type::kObjects,
           .required = true,
           .members = {{.name = "id", .required = true},
                       {.name = "server", .required = true},
                       {.name = "tool", .required = true},
                       {.name = "args", .type = Type::kAnyObject},
                       {.name = "description"}}}};
}

std::vector<Parameter> ReportParameters() {
  return {{.name = "title"},
          {.name = "file", .description = "NAME.md or NAME.html"},
          {.name = "summary", .description = "Markdown; [2] cites finding 2"}};
}

// Builds the document that `sandyctl run` would be given, so that the same parser validates both.
absl::StatusOr<gather::Request> RequestOf(const Arguments& arguments) {
  Json document = {{"goal", arguments.String("goal")}, {"gather", Json::array()}};
  for (const Arguments& task : arguments.Objects("gather")) {
    document["gather"].push_back({{"id", task.String("id")},
                                  {"server", task.String("server")},
                                  {"tool", task.String("tool")},
                                  {"args", client::ParseJson(task.String("args"))}});
  }
  for (const std::string key : {"title", "file", "summary"}) {
    document["report"][key] = arguments.String("report." + key);
  }
  return gather::ParseRequest(document);
}

// Saves the full result, and returns the file's path. The gather's session id makes the name
// unique.
absl::StatusOr<std::string> SaveWhole(const std::string& folder, const gather::Gathered& gathered) {
  std::error_code ignored;  // Opening the file fails too, and says why.
  std::filesystem::create_directories(folder, ignored);
  std::string path = absl::StrCat(folder, "/gather-", gathered.report.session(), ".json");
  ASSIGN_OR_RETURN(const UniqueFd file, Open(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
  RETURN_IF_ERROR(WriteAll(file.get(), mcp::Serialize(gather::ToJson(gathered)) + "\n"));
  return path;
}

void Bound(Json& result, size_t limit, const config::Config& config,
           const gather::Gathered& gathered) {
  if (!FitFindings(result, limit)) return;
  const std::string advice = " To reduce a big result, call the tool from a script, with mcp.call.";
  if (result.contains("reportPath"))
    return MarkTruncated(result, "reportPath has the whole." + advice);
  const absl::StatusOr<std::string> path = SaveWhole(config.report_dir, gathered);
  MarkTruncated(
      result,
      absl::StrCat(path.ok() ? "resultFile has the whole."
                             : "The whole could not be saved: " + Message(path.status()) + ".",
                   advice));
  if (path.ok()) result["resultFile"] = *path;
}

absl::StatusOr<ToolResult> Gather(const State& state, bool with_report, const Arguments& arguments,
                                  Call& call) {
  ASSIGN_OR_RETURN(const config::Config config, config::FindAndLoad(state.config));
  ASSIGN_OR_RETURN(const gather::Request request, RequestOf(arguments));
  ASSIGN_OR_RETURN(const report::Destination destination, gather::DestinationOf(request, config));
  Json events = Json::array();
  const gather::Options options = {.on_progress =
                                       [&](const gather::Progress& progress) {
                                         call.Progress(gather::ToText(progress));
                                         events.push_back(gather::ToJson(progress));
                                       },
                                   .stop = call.stop_token()};
  ASSIGN_OR_RETURN(gather::Gathered gathered,
                   gather::Gather(state.daemon, config, request, options));
  if (with_report) gathered.published = report::Publish(state.daemon, gathered.report, destination);

  Json result = gather::ToJson(gathered);
  result["progress"] = std::move(events);
  Bound(result, FindingsLimit(state, call), config, gathered);
  return ToolResult::Of(std::move(result), with_report && !gathered.published->ok());
}

// ---- sandy_report_session

absl::StatusOr<ToolResult> ReportSession(const State& state, const Arguments& arguments,
                                         const Call& call) {
  report::SessionReportRequest order = {
      .session = arguments.String("session"),
      .prose = {.title = arguments.String("title"), .summary = arguments.String("summary")},
      .file = arguments.String("file")};
  if (arguments.Has("format")) {
    ASSIGN_OR_RETURN(order.format, report::FormatNamed(arguments.String("format")));
  }
  for (const Arguments& one : arguments.Objects("withdraw")) {
    RETURN_IF_ERROR(report::WithdrawFinding(state.daemon, order.session,
                                            absl::StrCat(one.Integer("finding")),
                                            one.String("reason"))
                        .status());
  }
  ASSIGN_OR_RETURN(const report::SessionReport made, report::ReportSession(state.daemon, order));
  Json result = report::ToJson(made);
  if (FitFindings(result, FindingsLimit(state, call))) {
    MarkTruncated(result,
                  made.published.ok() ? "reportPath has the whole." : "No file has the whole.");
  }
  return ToolResult::Of(std::move(result), !made.published.ok());
}

}  // namespace

std::vector<Tool> GatherTools(const std::shared_ptr<State>& state) {
  return {{.name = "sandy_status",
           .aliases = {"sandy.status"},
           .title = "List MCP servers",
           .description = kStatusDescription,
           .parameters = {{.name = "server"}, {.name = "tool"}},
           .hints = {.read_only = true, .destructive = false, .idempotent = true},
           .handler = [state](const Arguments& arguments,
                              Call& call) { return ServersStatus(*state, arguments, call); }},
          {.name = "sandy_gather",
           .aliases = {"sandy.gather"},
           .title = "Call MCP tools",
           .description = kGatherDescription,
           .parameters = RequestParameters(),
           .handler = [state](const Arguments& arguments,
                              Call& call) { return Gather(*state, false, arguments, call); }},
          {.name = "sandy_report",
           .aliases = {"sandy.report"},
           .title = "Report from MCP tools",
           .description = kReportDescription,
           .parameters =
               Joined(RequestParameters(),
                      {{.name = "report", .type = Type::kObject, .members = ReportParameters()}}),
           .handler = [state](const Arguments& arguments, Call& call) {
             return Gather(*state, true, arguments, call);
           }}};
}

Tool ReportSessionTool(const std::shared_ptr<State>& state) {
  return {.name = "sandy_report_session",
          .title = "Report on a session",
          .description = kReportSessionDescription,
          .parameters = Joined({{.name = "session", .required = true},
                                {.name = "format", .choices = {"markdown", "html"}},
                                {.name = "withdraw",
                                 .type = Type::kObjects,
                                 .members = {{.name = "finding",
                                              .type = Type::kInteger,
                                              .required = true,
                                              .maximum = kMaxReportClaims},
                                             {.name = "reason", .required = true}}}},
                               ReportParameters()),
          .hints = {.destructive = false, .open_world = false},
          .handler = [state](const Arguments& arguments, Call& call) {
            return ReportSession(*state, arguments, call);
          }};
}

}  // namespace sandy::shim
