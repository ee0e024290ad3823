#include <algorithm>
#include <memory>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/report/session.h"
#include "client/report/verify.h"
#include "lib/base/text.h"
#include "sandyctl/commands.h"
#include "sandyctl/format.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

using client::Json;

constexpr size_t kMaxProblemsShown = 200;

struct ReportFlags {
  std::string session;
  std::string output;
  std::string format;
  std::string title;
  std::string summary;
  std::string finding;
  std::string reason;
  std::string file;
};

absl::StatusOr<int> WriteSession(const Context& context, const ReportFlags& flags) {
  report::SessionReportRequest order = {
      .session = flags.session, .prose = {flags.title, flags.summary}, .path = flags.output};
  if (!flags.format.empty()) {
    ASSIGN_OR_RETURN(order.format, report::FormatNamed(flags.format));
  }
  ASSIGN_OR_RETURN(const report::SessionReport made, report::ReportSession(context.daemon, order));
  const int code = made.published.ok() ? 0 : 1;
  return context.json ? FinishJson(report::ToJson(made), code) : Finish(report::ToText(made), code);
}

absl::StatusOr<int> Withdraw(const Context& context, const ReportFlags& flags) {
  ASSIGN_OR_RETURN(
      const report::Withdrawn done,
      report::WithdrawFinding(context.daemon, flags.session, flags.finding, flags.reason));
  if (context.json)
    return FinishJson({{"ref", done.ref}, {"text", done.text}, {"reason", done.reason}}, 0);
  return Finish(absl::StrCat("Withdrew finding ", done.ref, ", ", Quote(done.text),
                             ". Write the report again to show that.\n"),
                0);
}

Json VerdictToJson(const report::ReportFile& file, const report::Verdict& verdict) {
  Json json = {{"ok", verdict.problems.empty()},
               {"reportId", file.id},
               {"session", file.session},
               {"format", report::NameOf(file.format)}};
  if (const auto& recorded = verdict.recorded) {
    json["recorded"] = {{"user", recorded->user}, {"at", recorded->at}};
    if (recorded->seq != 0) json["recorded"]["seq"] = recorded->seq;
    json["claims"] = verdict.claims;
    json["gaps"] = verdict.gaps;
    json["laterEntries"] = verdict.later_entries;
    if (file.version > 1) {
      json["changes"] = verdict.changes;
      json["withdrawn"] = verdict.withdrawn;
      json["laterWithdrawals"] = verdict.later_withdrawals;
    }
  }
  if (verdict.other_breaks > 0) json["otherBreaks"] = verdict.other_breaks;
  if (!verdict.unchecked.empty()) json["unchecked"] = verdict.unchecked;
  json["problems"] = Json::array();
  for (const report::Problem& problem : verdict.problems) {
    Json& item = json["problems"].emplace_back(Json{{"kind", problem.kind}});
    if (problem.ref != 0) item["ref"] = problem.ref;
    item["detail"] = problem.detail;
  }
  return json;
}

std::string ToText(const report::ReportFile& file, const report::Verdict& verdict) {
  std::vector<Row> rows = {{"report:", file.id}, {"session:", file.session}};
  if (const auto& recorded = verdict.recorded) {
    rows.push_back({"recorded:", absl::StrCat(recorded->at, " by ", recorded->user)});
    const std::string changes = absl::StrCat(verdict.changes, " change(s), ");
    rows.push_back(
        {"evidence:", absl::StrCat(verdict.claims, " claim(s), ", file.version > 1 ? changes : "",
                                   verdict.gaps, " gap(s)")});
  }
  for (const size_t ref : verdict.later_withdrawals) {
    rows.push_back({"note:", absl::StrCat("finding ", ref, " has been withdrawn since")});
  }
  if (verdict.later_entries > 0) {
    rows.push_back({"note:", absl::StrCat("the session has ", verdict.later_entries,
                                          " later evidence record(s), which this does not cover")});
  }
  if (verdict.other_breaks > 0) {
    rows.push_back(
        {"note:",
         absl::StrCat("the audit log has ", verdict.other_breaks,
                      " break(s) outside this report's records; see `sandyctl audit verify`")});
  }
  for (const std::string& line : verdict.unchecked) rows.push_back({"unchecked:", line});
  std::string text = FormatTable(std::move(rows));
  const size_t shown = std::min(verdict.problems.size(), kMaxProblemsShown);
  for (size_t i = 0; i < shown; ++i) absl::StrAppend(&text, "✗ ", verdict.problems[i].detail, "\n");
  if (shown < verdict.problems.size()) {
    absl::StrAppend(&text, "✗ and ", verdict.problems.size() - shown, " more; --json has all\n");
  }
  return absl::StrCat(text, "RESULT: ", verdict.problems.empty() ? "OK" : "FAILED", "\n");
}

absl::StatusOr<int> Verify(const Context& context, const ReportFlags& flags) {
  ASSIGN_OR_RETURN(const report::ReportFile file, report::ReportFile::Read(flags.file));
  ASSIGN_OR_RETURN(const report::Verdict verdict, report::Verify(context.daemon, file));
  const int code = verdict.problems.empty() ? 0 : 1;
  return context.json ? FinishJson(VerdictToJson(file, verdict), code)
                      : Finish(ToText(file, verdict), code);
}

}  // namespace

void AddReportCommand(Command& root) {
  const auto flags = std::make_shared<ReportFlags>();
  Command report = root.Add("report", "Write a session's report, or verify any report");
  report.Add("session", "Write a session's hypotheses and evidence, each with its source")
      .RequiredText("name", "NAME", flags->session, "The session")
      .Text("-o,--output", "FILE", flags->output,
            "A .md or .html file (default: report.md in the session's folder)")
      .Text("--format", "FORMAT", flags->format, "markdown or html")
      .Text("--title", "TEXT", flags->title, "Default: the investigation in hypotheses.json")
      .Text("--summary", "MARKDOWN", flags->summary,
            "Your conclusions, in which [2] cites finding 2")
      .Does(WithFlags(flags, WriteSession));
  report.Add("withdraw", "Withdraw a finding, so that the session's later reports mark it")
      .RequiredText("name", "NAME", flags->session, "The session")
      .RequiredText("finding", "FINDING", flags->finding, "Its number, or its evidence entry's id")
      .RequiredText("--reason", "TEXT", flags->reason, "Why; reports show this")
      .Does(WithFlags(flags, Withdraw));
  report.Add("verify", "Check a report against the audit log; exits 1 if it does not hold")
      .RequiredText("file", "FILE", flags->file, "The report, in Markdown or HTML")
      .Does(WithFlags(flags, Verify));
}

}  // namespace sandy::ctl
