#include <memory>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/report/verify.h"
#include "lib/base/text.h"
#include "sandyctl/bundle_view.h"
#include "sandyctl/commands.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

using client::Json;

constexpr const char* kHowToSendReport =
    "ask its author to run `sandyctl report export REPORT -o report.zip`, and verify that zip with "
    "--key";

struct ReportVerifyFlags {
  std::string file;
  std::string key;
};

Json ReportVerdictToJson(const report::ReportFile& file, const report::Verdict& verdict) {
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

std::string ReportVerdictToText(const report::ReportFile& file, const report::Verdict& verdict) {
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
  std::vector<std::string> details;
  details.reserve(verdict.problems.size());
  for (const report::Problem& problem : verdict.problems) details.push_back(problem.detail);
  const std::string text = FormatTable(std::move(rows)) + ProblemLines(details, details.size());
  // A genuine report from another host looks like this too.
  if (details.size() == 1 && verdict.problems[0].kind == "not-recorded") {
    return absl::StrCat(text, "  If it comes from elsewhere, ", kHowToSendReport,
                        ".\nRESULT: NOT KNOWN HERE\n");
  }
  return absl::StrCat(text, "RESULT: ", details.empty() ? "OK" : "FAILED", "\n");
}

absl::StatusOr<int> VerifyPlainReport(const Context& context, const ReportVerifyFlags& flags) {
  ASSIGN_OR_RETURN(const report::ReportFile file, report::ReportFile::Read(flags.file));
  if (!flags.key.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        Printable(flags.file), " is a report without its evidence, so a key cannot check it; ",
        kHowToSendReport, ". On the host that wrote the report, leave --key out"));
  }
  const absl::StatusOr<report::Verdict> verdict = report::Verify(context.daemon, file);
  if (absl::IsUnavailable(verdict.status())) {
    return absl::UnavailableError(absl::StrCat(
        verdict.status().message(), ". If the report is from another host, ", kHowToSendReport));
  }
  RETURN_IF_ERROR(verdict.status());
  const int code = verdict->problems.empty() ? 0 : 1;
  return context.json ? FinishJson(ReportVerdictToJson(file, *verdict), code)
                      : Finish(ReportVerdictToText(file, *verdict), code);
}

absl::StatusOr<int> VerifyReportOrBundle(const Context& context, const ReportVerifyFlags& flags) {
  if (!bundle::LooksLikeBundle(flags.file)) return VerifyPlainReport(context, flags);
  ASSIGN_OR_RETURN(const TrustedKeys trusted, ChooseKeys(context, flags.key));
  ASSIGN_OR_RETURN(const bundle::VerifiedBundle opened,
                   bundle::OpenAndVerify(flags.file, trusted.keys));
  const int code = opened.bundle ? 0 : 1;
  return context.json ? FinishJson(BundleVerdictToJson(opened.verdict, trusted), code)
                      : Finish(BundleVerdictToText(opened.verdict, trusted), code);
}

}  // namespace

void AddReportVerifyCommand(Command& report) {
  const auto flags = std::make_shared<ReportVerifyFlags>();
  report.Add("verify", "Check a bundle on any machine, or a report on its host; exits 0 if genuine")
      .RequiredText("file", "FILE", flags->file, "An exported zip, or a report in Markdown or HTML")
      .Text("--key", "KEYFILE", flags->key,
            "For a zip: what `sandyctl key show` prints on its host (default: this host's keys)")
      .Does(WithFlags(flags, VerifyReportOrBundle));
}

}  // namespace sandy::ctl
