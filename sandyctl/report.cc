#include <memory>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/report/session.h"
#include "lib/base/text.h"
#include "sandyctl/commands.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

struct ReportFlags {
  std::string session;
  std::string output;
  std::string format;
  std::string title;
  std::string summary;
  std::string finding;
  std::string reason;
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

}  // namespace

void AddReportCommand(Command& root) {
  const auto flags = std::make_shared<ReportFlags>();
  Command report = root.Add("report", "Write a session's report, or export or verify any report");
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
  AddReportExportCommand(report);
  AddReportVerifyCommand(report);
  AddReportReplayCommand(report);
}

}  // namespace sandy::ctl
