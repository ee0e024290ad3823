#include "client/report/session.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/report/log.h"
#include "client/report/notebook.h"
#include "client/workspace/sessions.h"
#include "lib/base/text.h"

namespace sandy::report {
namespace {

absl::StatusOr<Destination> Choose(const SessionReportRequest& order, const std::string& folder) {
  if (!order.path.empty()) return Destination::At(order.path);
  const std::string usual =
      absl::StrCat("report", ExtensionOf(order.format.value_or(Format::kMarkdown)));
  ASSIGN_OR_RETURN(Destination inside,
                   Destination::Inside(folder, order.file.empty() ? usual : order.file));
  if (absl::StartsWith(inside.name(), "output/") || absl::StartsWith(inside.name(), "scripts/")) {
    return absl::InvalidArgumentError(
        absl::StrCat("the report file ", Quote(order.file),
                     " would be within reach of scripts; give a plain name, such as findings.md"));
  }
  return inside;
}

}  // namespace

absl::StatusOr<SessionReport> ReportSession(const client::Daemon& daemon,
                                            const SessionReportRequest& order) {
  ASSIGN_OR_RETURN(const client::Session session, client::ResumeSession(daemon, order.session));
  ASSIGN_OR_RETURN(const Destination destination, Choose(order, session.folder.path()));
  if (order.format && *order.format != destination.format()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the format is ", NameOf(*order.format), ", but ", Quote(destination.name()), " names ",
        NameOf(destination.format()), "; change one, or leave the format out"));
  }
  const SessionFiles files(session.folder.OpenOutput());
  ASSIGN_OR_RETURN(const SessionLog log, ReadSessionLog(daemon, order.session, false));
  RETURN_IF_ERROR(log.damage);
  ASSIGN_OR_RETURN(Report report, Report::OfSession(log.records, files, order.prose));
  absl::StatusOr<Published> published = Publish(daemon, report, destination);
  return SessionReport{std::move(report), std::move(published)};
}

client::Json ToJson(const SessionReport& made) {
  client::Json json = {{"session", made.report.session()}};
  if (made.published.ok()) {
    json["reportId"] = made.published->id;
    json["reportPath"] = made.published->path;
    if (!made.published->notice.empty()) json["reportNotice"] = made.published->notice;
  } else {
    json["reportError"] = Message(made.published.status());
  }
  json["notes"] = made.report.notes();
  json["claims"] = made.report.ClaimsJson();
  json["gaps"] = made.report.GapsJson();
  return json;
}

std::string ToText(const SessionReport& made) {
  std::string text =
      absl::StrCat("session: ", made.report.session(), "\nclaims: ", made.report.claims().size(),
                   "\ngaps: ", made.report.gaps().size(), "\n");
  for (const std::string& note : made.report.notes()) absl::StrAppend(&text, "note: ", note, "\n");
  if (!made.published.ok()) {
    return absl::StrCat(text, "report: NOT WRITTEN — ",
                        Printable(made.published.status().message()), "\n");
  }
  if (!made.published->notice.empty()) {
    absl::StrAppend(&text, "note: ", made.published->notice, "\n");
  }
  return absl::StrCat(text, "report: ", Printable(made.published->path), "\n");
}

}  // namespace sandy::report
