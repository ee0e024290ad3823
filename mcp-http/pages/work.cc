#include "mcp-http/pages/work.h"

#include <algorithm>
#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "mcp-http/pages/layout.h"
#include "mcp-http/pages/work_view.h"
#include "mcp-http/shim_call.h"

namespace sandy::front::pages {
namespace {

constexpr size_t kMaxDownloadNameBytes = 100;

absl::StatusOr<shim::Work> FetchWork(const client::Daemon& daemon, const SignedInRequest& context,
                                     const std::string& session) {
  shim::Request request;
  request.mutable_list_work()->set_session(session);
  std::optional<shim::Work> work;
  const auto keep = [&work](const shim::Reply& reply) {
    if (reply.has_work()) work = reply.work();
    return true;
  };
  RETURN_IF_ERROR(
      CallShim(daemon, context.person.user, request, keep, context.exchange.left()).status);
  if (!work) return absl::InternalError("your shim on Sandy's host gave no list");
  return *std::move(work);
}

// The head waits for the first piece, so that a refusal can still be a page.
absl::Status StreamFromShim(const client::Daemon& daemon, const SignedInRequest& context,
                            const shim::Request& request, const http::Response& head,
                            const Html& opening = {}) {
  http::Exchange& exchange = context.exchange;
  const auto begin = [&] {
    return exchange.has_begun() || (exchange.Begin(head) && exchange.Write(opening.str()));
  };
  const auto pass = [&](const shim::Reply& reply) {
    return begin() && exchange.Write(reply.data());
  };
  RETURN_IF_ERROR(CallShim(daemon, context.person.user, request, pass, exchange.left()).status);
  if (begin()) exchange.End();
  return absl::OkStatus();
}

// A script chose the file's name, so only the plainest characters of it are kept.
http::Response AttachmentHead(const std::string& path) {
  std::string name = path.substr(path.rfind('/') + 1);
  name.erase(0, name.size() - std::min(name.size(), kMaxDownloadNameBytes));
  std::ranges::replace_if(
      name, [](char c) { return !absl::ascii_isalnum(c) && c != '.' && c != '-'; }, '_');
  if (name.empty() || !absl::ascii_isalnum(name[0])) name.insert(0, "file");
  return SandboxedHead("application/octet-stream")
      .With("Content-Disposition", absl::StrCat("attachment; filename=\"", name, "\""));
}

}  // namespace

absl::StatusOr<Html> ReportsAndSessions(const client::Daemon& daemon,
                                        const SignedInRequest& context) {
  ASSIGN_OR_RETURN(const shim::Work work, FetchWork(daemon, context, ""));
  return Html::Of("$0$1", ReportList(work), SessionList(work));
}

absl::Status ShowSession(const client::Daemon& daemon, const SignedInRequest& context) {
  const std::string name = context.Field("name");
  if (name.empty()) return absl::InvalidArgumentError("this address names no session");
  ASSIGN_OR_RETURN(const shim::Work work, FetchWork(daemon, context, name));
  Html content = ReportList(work);
  for (const shim::Work::Session& session : work.sessions()) content += FileList(session);
  context.exchange.Send(Page(&context.person, "Session " + name, content));
  return absl::OkStatus();
}

absl::Status ShowReport(const client::Daemon& daemon, const SignedInRequest& context) {
  shim::Request request;
  request.set_render_report(context.Field("path"));
  return StreamFromShim(daemon, context, request, SandboxedHead("text/html; charset=utf-8"),
                        ReportOpening(request.render_report()));
}

absl::Status DownloadReport(const client::Daemon& daemon, const SignedInRequest& context) {
  shim::Request request;
  request.set_read_report(context.Field("path"));
  return StreamFromShim(daemon, context, request, AttachmentHead(request.read_report()));
}

absl::Status DownloadBundle(const client::Daemon& daemon, const SignedInRequest& context) {
  const std::string path = context.Field("path");
  shim::Request request;
  request.set_export_bundle(path);
  return StreamFromShim(daemon, context, request,
                        AttachmentHead(path.substr(0, path.rfind('.')) + ".zip"));
}

absl::Status DownloadFile(const client::Daemon& daemon, const SignedInRequest& context) {
  shim::Request request;
  request.mutable_read_file()->set_session(context.Field("session"));
  request.mutable_read_file()->set_path(context.Field("path"));
  return StreamFromShim(daemon, context, request, AttachmentHead(request.read_file().path()));
}

}  // namespace sandy::front::pages
