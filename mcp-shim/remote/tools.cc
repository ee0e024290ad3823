#include "mcp-shim/remote/tools.h"

#include <sys/stat.h>

#include <algorithm>

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "client/common/environment.h"
#include "client/common/json.h"
#include "client/common/terminal_filter.h"
#include "client/oauth/url.h"
#include "client/workspace/sessions.h"
#include "lib/base/remote_layout.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "mcp-shim/client_limits.h"
#include "mcp-shim/inline_result.h"
#include "mcp-shim/remote/home.h"

namespace sandy::shim {
namespace {

using mcp::Arguments;
using mcp::Json;
using mcp::ToolResult;

constexpr char kRemoteInstructions[] =
    "\n\nSandy runs on a server, so the paths in its results are not on this machine. Pass a "
    "script as sandy_run's content, and read files with sandy_files. Give the user a report's "
    "reportUrl, if it has one, and any approvalUrl, to pass to an approver.";
constexpr size_t kLongestCharacter = 4;

Json ToListing(const Work& work, bool with_files) {
  Json sessions = Json::array();
  Json files = Json::array();
  for (const Work::Session& session : work.sessions()) {
    sessions.push_back(
        {{"name", session.name()},
         {"createdAt", FormatTimestamp(absl::FromUnixMillis(session.created_at_ms()))}});
    for (const Work::File& file : session.files()) {
      files.push_back({{"path", file.path()}, {"bytes", file.bytes()}});
    }
  }
  if (with_files) return {{"files", files}, {"incomplete", work.sessions(0).has_more_files()}};
  Json reports = Json::array();
  for (const Work::Report& report : work.reports()) {
    reports.push_back(absl::StrCat("/", remote::kHome, "/", report.path()));
  }
  return {{"sessions", sessions}, {"reports", reports}};
}

absl::StatusOr<ToolResult> ReadForAgent(const client::Daemon& daemon, const Arguments& arguments,
                                        size_t limit) {
  ASSIGN_OR_RETURN(const UniqueFd file,
                   OpenInHome(daemon, arguments.String("session"), arguments.String("path")));
  struct stat info = {};
  RETURN_IF_ERROR(Sys(fstat(file.get(), &info), "stat the file"));
  const uint64_t offset = arguments.Integer("offset");
  ASSIGN_OR_RETURN(const std::string piece,
                   ReadPiece(file.get(), offset, limit + kLongestCharacter));
  return FitOutput(limit, [&](size_t most) {
    absl::string_view shown = Utf8Prefix(piece, most);
    const bool is_text = !absl::StrContains(shown, '\0') && ToValidUtf8(shown) == shown;
    if (!is_text) shown = absl::string_view(piece).substr(0, most);
    Json result = {{"path", arguments.String("path")}, {"bytes", info.st_size}};
    result[is_text ? "text" : "base64"] =
        is_text ? client::StripEscapes(shown) : absl::Base64Escape(shown);
    if (shown.size() < piece.size()) result["nextOffset"] = offset + shown.size();
    return ToolResult::Of(std::move(result));
  });
}

mcp::Tool FilesTool(const client::Daemon& daemon) {
  return {
      .name = "sandy_files",
      .title = "Read your files",
      .description =
          "With no argument, list your sessions and reports. With session, list its files. With "
          "path too, read that file, such as output/pods.json. A path from a result needs no "
          "session. To read on, pass nextOffset as offset.",
      .parameters = {{.name = "session"},
                     {.name = "path"},
                     {.name = "offset",
                      .type = mcp::Parameter::Type::kInteger,
                      .maximum = kMiB * kMiB}},
      .hints = {.read_only = true, .destructive = false, .open_world = false},
      .handler = [daemon](const Arguments& arguments,
                          mcp::Call& call) -> absl::StatusOr<ToolResult> {
        const size_t limit = LimitsOf(call.client(), {}).result_bytes;
        if (!arguments.String("path").empty()) return ReadForAgent(daemon, arguments, limit);
        const std::string session = arguments.String("session");
        ASSIGN_OR_RETURN(const Work work, FindWork(daemon, session));
        ToolResult result = ToolResult::Of(ToListing(work, !session.empty()));
        FitLists(result, limit);
        return result;
      }};
}

absl::Status DeleteForAgent(const client::Daemon& daemon, const Arguments& arguments) {
  const std::string session = arguments.String("session");
  if (arguments.Has("path")) return RemoveFromHome(daemon, session, arguments.String("path"));
  if (session.empty()) return absl::InvalidArgumentError("give a session, a path, or both");
  return client::DeleteSession(daemon, session, "").status();
}

mcp::Tool DeleteTool(const client::Daemon& daemon) {
  return {
      .name = "sandy_delete",
      .title = "Delete your files",
      .description =
          "Delete a file or folder, named as for sandy_files, for good. With no path, delete the "
          "whole session, with its evidence and reports.",
      .parameters = {{.name = "session"}, {.name = "path"}},
      .hints = {.open_world = false},
      .handler = [daemon](const Arguments& arguments,
                          mcp::Call& /*call*/) -> absl::StatusOr<ToolResult> {
        RETURN_IF_ERROR(DeleteForAgent(daemon, arguments));
        return ToolResult::Of({{"deleted", true}});
      }};
}

void AddReportUrl(const std::string& pages, ToolResult& result) {
  const Json& path = mcp::Member(result.structured, "reportPath");
  if (pages.empty() || !path.is_string()) return;
  result.structured["reportUrl"] =
      absl::StrCat(absl::StripSuffix(pages, "/"),
                   "/report?path=", oauth::FormEscape(RelativeToHome(path.get<std::string>())));
  result.text = mcp::Serialize(result.structured);
}

// One link is enough, since its page lists the run's other steps.
void AddApprovalUrl(const std::string& pages, ToolResult& result) {
  const Json& steps = mcp::Member(result.structured, "approvals");
  const auto pending = std::find_if(steps.begin(), steps.end(), [](const Json& step) {
    return mcp::Member(step, "state") == "pending";
  });
  if (pages.empty() || pending == steps.end()) return;
  result.structured["approvalUrl"] = absl::StrCat(absl::StripSuffix(pages, "/"), "/approvals/",
                                                  client::StringMember(*pending, "id"));
  result.text = mcp::Serialize(result.structured);
}

}  // namespace

void AdaptToRemoteUser(mcp::Service& service, const client::Daemon& daemon,
                       const std::function<absl::Status()>& check_room) {
  const std::string pages = client::Variable(client::CurrentEnvironment(), remote::kPagesVariable);
  for (mcp::Tool& tool : service.tools) {
    tool.handler = [=, handler = std::move(tool.handler)](
                       const Arguments& arguments, mcp::Call& call) -> absl::StatusOr<ToolResult> {
      // A script is the only file that is written before sandyd has been asked.
      if (arguments.Has("content")) RETURN_IF_ERROR(check_room());
      ASSIGN_OR_RETURN(ToolResult result, handler(arguments, call));
      AddReportUrl(pages, result);
      AddApprovalUrl(pages, result);
      return result;
    };
  }
  service.tools.push_back(FilesTool(daemon));
  service.tools.push_back(DeleteTool(daemon));
  service.instructions += kRemoteInstructions;
}

}  // namespace sandy::shim
