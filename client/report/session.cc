#include "client/report/session.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/report/summary.h"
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
  if (order.prose.summary.size() > kMaxSummaryBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("the summary is longer than ", kMaxSummaryBytes / kKiB, " KiB; shorten it"));
  }
  // sandyd signs a report only if no run has started or ended since its snapshot.
  constexpr int kMaxAttempts = 5;
  for (int attempt = 1;; ++attempt) {
    const SessionFiles files(session.folder.OpenOutput());
    ASSIGN_OR_RETURN(Snapshot snapshot, Snapshot::Take(daemon, order.session));
    ASSIGN_OR_RETURN(Report report, Report::OfSession(std::move(snapshot), files, order.prose));
    absl::StatusOr<Published> published = Publish(daemon, report, destination);
    if (!absl::IsAborted(published.status()) || attempt == kMaxAttempts) {
      return SessionReport{std::move(report), std::move(published)};
    }
  }
}

absl::StatusOr<Withdrawn> WithdrawFinding(const client::Daemon& daemon, const std::string& session,
                                          const std::string& finding, const std::string& reason) {
  ASSIGN_OR_RETURN(const Snapshot snapshot, Snapshot::Take(daemon, session));
  ASSIGN_OR_RETURN(const Facts facts, ReadFacts(*snapshot.source));
  if (facts.gather) {
    return absl::InvalidArgumentError(
        "only a session's findings can be withdrawn, and not a gather's");
  }
  const auto found = std::ranges::find_if(facts.findings, [&finding](const Finding& one) {
    return finding == absl::StrCat(one.ref) || finding == one.record.Text("id");
  });
  if (found == facts.findings.end()) {
    return absl::NotFoundError(
        absl::StrCat("session ", facts.session, " has no finding ", Quote(finding), "; it has ",
                     facts.findings.size(),
                     ". Give a finding's number in the report, or its evidence entry's id"));
  }
  v1::WithdrawEvidenceRequest request;
  request.set_session(facts.session);
  request.set_id(found->record.Text("id"));
  request.set_reason(ToValidUtf8(reason));
  ASSIGN_OR_RETURN(const v1::SessionContents::Withdrawal done, daemon.WithdrawEvidence(request));
  return Withdrawn{found->ref, TextOfEntry(found->record), done.reason()};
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
  json["changes"] = made.report.ChangesJson();
  json["withdrawn"] = made.report.WithdrawnJson();
  json["failedRuns"] = made.report.facts().failed_runs.size();
  return json;
}

std::string ToText(const SessionReport& made) {
  std::string text =
      absl::StrCat("session: ", made.report.session(), "\nclaims: ", made.report.claims().size(),
                   "\ngaps: ", made.report.gaps().size(), "\n");
  const Facts& facts = made.report.facts();
  if (facts.CountChanges() > 0) absl::StrAppend(&text, "changes: ", facts.CountChanges(), "\n");
  if (facts.CountWithdrawn() > 0)
    absl::StrAppend(&text, "withdrawn: ", facts.CountWithdrawn(), "\n");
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
