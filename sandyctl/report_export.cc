#include <memory>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/bundle/export.h"
#include "sandyctl/bundle_view.h"
#include "sandyctl/commands.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

struct ReportExportFlags {
  std::string report;
  std::string output;
  bool no_bodies = false;
};

absl::StatusOr<int> ExportReport(const Context& context, const ReportExportFlags& flags) {
  ASSIGN_OR_RETURN(const bundle::Exported made,
                   bundle::Export(context.daemon, {.report_path = flags.report,
                                                   .path = flags.output,
                                                   .with_bodies = !flags.no_bodies}));
  const std::string& session = made.receipt.contents().session();
  if (context.json) {
    client::Json json = {{"path", flags.output},
                         {"bytes", made.bytes},
                         {"reportId", made.receipt.id()},
                         {"session", session}};
    AddInventoryMembers(made.inventory, json);
    return FinishJson(json);
  }
  std::vector<Row> rows = {{"report:", made.receipt.id()}, {"session:", session}};
  AddInventoryRows(made.inventory, rows);
  rows.push_back({"bundle:", absl::StrCat(flags.output, " (", FormatBytes(made.bytes), ")")});
  return Finish(absl::StrCat(
      FormatTable(std::move(rows)),
      "To verify it, a reader also needs this host's key, which `sandyctl key show` prints.\n"));
}

}  // namespace

void AddReportExportCommand(Command& report) {
  const auto flags = std::make_shared<ReportExportFlags>();
  report.Add("export", "Pack a report and its evidence into a zip that verifies on any machine")
      .RequiredText("report", "REPORT", flags->report, "The report, in Markdown or HTML")
      .RequiredText("-o,--output", "FILE", flags->output, "The zip to write")
      .Flag("--no-bodies", flags->no_bodies, "Leave out the requests and replies")
      .Does(WithFlags(flags, ExportReport));
}

}  // namespace sandy::ctl
