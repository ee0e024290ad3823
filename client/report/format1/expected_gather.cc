#include <algorithm>
#include <map>

#include <absl/strings/str_cat.h>

#include "client/report/format1/expected_report.h"
#include "client/report/format1/wording.h"
#include "lib/base/text.h"

namespace sandy::report::format1 {
namespace {

// By task index.
absl::StatusOr<std::map<int64_t, AuditRecord>> CallsOf(const AuditRecord& start,
                                                       const std::vector<AuditRecord>& records) {
  const int64_t tasks = start.Number("tasks");
  std::map<int64_t, AuditRecord> calls;
  for (const AuditRecord& record : records) {
    if (record.type() != "mcp_call") continue;
    const int64_t index = record.Number("index");
    if (record.session() != start.session() || index < 0 || index >= tasks ||
        !calls.emplace(index, record).second) {
      return absl::DataLossError(absl::StrCat("audit record ", record.seq(),
                                              " is not that of a task of gather ",
                                              Printable(start.session())));
    }
  }
  if (std::ssize(calls) != tasks) {
    return absl::DataLossError(absl::StrCat("only ", calls.size(), " of the gather's ", tasks,
                                            " tasks have a recorded end, so a report would hide "
                                            "the rest; run the request again"));
  }
  return calls;
}

void AddCall(const AuditRecord& call, ExpectedReport& expected) {
  const std::vector<std::string> hashes = call.List("resultHashes");
  if (hashes.empty()) expected.gaps.push_back(GapOfCall(call));
  const std::string server = call.Text("server");
  const std::string tool = call.Text("tool");
  for (const std::string& hash : hashes) {
    expected.citations.push_back(
        {.record = call,
         .sha256 = hash,
         .heading = {Text(call.Text("task"))},
         .footnote = {Words("source: "), Code(absl::StrCat(server, "/", tool))},
         .row = {{Text(server)},
                 {Text(tool)},
                 {Code(call.Text("argsHash"))},
                 {Text(call.at())},
                 {Words(absl::StrCat(call.seq()))}}});
  }
}

std::vector<Line> About(const AuditRecord& start, const ExpectedReport& expected) {
  std::vector<Line> lines = {{Strong("Goal:"), Words(" "), Text(expected.goal)}};
  if (const std::string model = start.Text("plannedBy"); !model.empty()) {
    lines.push_back({Strong("Planned by:"), Words(" "), Text(model)});
  }
  if (start.Number("offline") != 0) {
    lines.push_back(
        {Strong("Offline:"), Words(" the network was off, so no server could reach any host.")});
  }
  lines.push_back(SessionLine(expected.session, expected.through));
  return lines;
}

}  // namespace

absl::StatusOr<ExpectedReport> ExpectedGatherReport(const std::vector<AuditRecord>& records) {
  const auto start = std::ranges::find(records, "session_start", &AuditRecord::type);
  if (start == records.end()) return absl::DataLossError("the gather has no session_start record");
  ASSIGN_OR_RETURN(const auto calls, CallsOf(*start, records));

  ExpectedReport expected = {.kind = ExpectedReport::Kind::kGather,
                             .session = start->session(),
                             .through = start->seq(),
                             .goal = start->Text("goal")};
  if (const std::string error = start->Text("planError"); !error.empty()) {
    expected.gaps.push_back(
        {*start, "plan", "sandy", "derive-plan", "call-failed", Displayable(error)});
  }
  for (const auto& [index, call] : calls) {
    AddCall(call, expected);
    expected.through = std::max(expected.through, call.seq());
  }
  expected.about = About(*start, expected);
  if (expected.citations.empty()) expected.lead = {NoDataLine()};
  for (const char* name : {"Ref", "Server", "Tool", "Args (sha256)", "At", "Audit seq"}) {
    expected.columns.push_back({Words(name)});
  }
  return expected;
}

}  // namespace sandy::report::format1
