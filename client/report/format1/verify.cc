#include "client/report/format1/verify.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "client/report/format1/compare.h"
#include "client/report/format1/log.h"
#include "lib/base/text.h"
#include "proto/damage.h"

namespace sandy::report::format1 {
namespace {

std::vector<std::string> ClaimList(const ExpectedReport& expected) {
  std::vector<std::string> list;
  list.reserve(expected.citations.size());
  for (const Citation& citation : expected.citations) {
    list.push_back(absl::StrCat(citation.record.seq(), ":", citation.sha256));
  }
  return list;
}

absl::StatusOr<ExpectedReport> ExpectedReportOf(const AuditRecord& report,
                                                const std::vector<AuditRecord>& records) {
  const auto through = static_cast<uint64_t>(report.Number("through"));
  if (through >= report.seq()) return absl::DataLossError("it covers records later than itself");
  std::vector<AuditRecord> covered;
  for (const AuditRecord& record : records) {
    if (record.uid() == report.uid() && record.seq() <= through) covered.push_back(record);
  }
  return report.Text("kind") == NameOf(ExpectedReport::Kind::kGather)
             ? ExpectedGatherReport(covered)
             : ExpectedSessionReport(covered);
}

size_t LaterEntries(const AuditRecord& report, uint64_t through,
                    const std::vector<AuditRecord>& records) {
  size_t count = 0;
  for (const AuditRecord& record : records) {
    if (record.uid() != report.uid() || record.seq() <= through) continue;
    if (record.type() == "session_create") break;
    if (record.type() == "evidence") ++count;
  }
  return count;
}

// The seq that opens the report's session, or zero if there is none.
uint64_t StartOf(const AuditRecord& report, const std::vector<AuditRecord>& records) {
  const auto through = static_cast<uint64_t>(report.Number("through"));
  const bool is_gather = report.Text("kind") == NameOf(ExpectedReport::Kind::kGather);
  uint64_t start = 0;
  for (const AuditRecord& record : records) {
    if (record.uid() != report.uid() || record.seq() > through) continue;
    if (record.type() == (is_gather ? "session_start" : "session_create")) start = record.seq();
  }
  return start;
}

// The first record with the file's id, so that recording the id again cannot replace it.
const AuditRecord* RecordOf(const ReportFile& file, const std::vector<AuditRecord>& records) {
  const auto found = std::ranges::find_if(records, [&file](const AuditRecord& record) {
    return record.type() == "report" && record.Text("id") == file.id;
  });
  return found == records.end() ? nullptr : &*found;
}

// Describes damage to the log that affects the report, or returns an empty string. A lost record
// cannot be attributed to a session, so any break within the session's range of the log counts.
std::string DamageTo(const AuditRecord* report, const SessionLog& log,
                     const v1::AuditVerdict& chain) {
  if (chain.breaks().empty()) return chain.ok() ? Message(log.damage) : chain.problem();
  const uint64_t first = report != nullptr ? StartOf(*report, log.records) : 0;
  const uint64_t last = report != nullptr ? report->seq() : UINT64_MAX;
  for (const std::string& place : chain.breaks()) {
    if (BreakTouches(place, first, last))
      return "records of this session may be lost or altered " + place;
  }
  return "";
}

// A report that needs none of the expired records still holds. One that does is not a forgery.
void NoteMissingStart(bool some_expired, Verdict& verdict) {
  if (!some_expired) {
    if (!verdict.problems.empty()) return;
    verdict.problems = {{"record-false", 0, "the audit log has no record of the session's start"}};
  } else if (verdict.problems.empty()) {
    verdict.unchecked.emplace_back(
        "whether it leaves out anything from the session's start: those audit records have "
        "expired");
  } else {
    verdict.problems = {{"records-expired", 0,
                         "the session's first audit records have expired, and the rest do not "
                         "bear out all of the report, so it can no longer be verified"}};
  }
}

}  // namespace

Verdict VerifyAgainstLog(const ReportFile& file, const std::vector<AuditRecord>& records,
                         bool some_expired) {
  Verdict verdict;
  const auto fault = [&verdict](const char* kind, const auto&... parts) {
    verdict.problems.push_back({kind, 0, absl::StrCat(parts...)});
  };
  const AuditRecord* const report = RecordOf(file, records);
  if (report == nullptr) {
    fault("not-recorded", "no audit record that you can see has this report; verify it on the ",
          "host that wrote it, as its author or an operator");
    return verdict;
  }
  verdict.recorded = {report->user(), report->at(), report->seq()};

  if (const absl::StatusOr<ExpectedReport> expected = ExpectedReportOf(*report, records);
      expected.ok()) {
    verdict.problems = Compare(
        file.format == Format::kHtml ? FromHtml(file.text) : FromMarkdown(file.text), *expected);
    verdict.claims = expected->citations.size();
    verdict.gaps = expected->gaps.size();
    verdict.later_entries = LaterEntries(*report, expected->through, records);
    if (report->List("claims") != ClaimList(*expected)) {
      fault("record-false", "the report's record lists other claims than sandyd's own records");
    }
  } else {
    fault("record-false", "the log does not bear out the report's record: ",
          Printable(expected.status().message()));
  }
  if (StartOf(*report, records) == 0) NoteMissingStart(some_expired, verdict);
  if (file.HasControls()) fault("text-added", "control characters, or bytes not UTF-8, were added");
  if (file.sha256 != report->Text("sha256")) {
    fault("file-changed", "the file is not the one that was recorded: its SHA-256 differs");
  }
  return verdict;
}

absl::StatusOr<Verdict> VerifyOnHost(const client::Daemon& daemon, const ReportFile& file) {
  ASSIGN_OR_RETURN(const v1::DaemonStatus status, daemon.GetStatus());
  ASSIGN_OR_RETURN(const SessionLog log,
                   ReadSessionLog(daemon, file.session, status.is_operator()));
  // After the records are read, so that it covers them all.
  ASSIGN_OR_RETURN(const v1::AuditVerdict chain, daemon.VerifyAudit());
  Verdict verdict = VerifyAgainstLog(file, log.records, chain.expired() > 0);
  if (const std::string cause = DamageTo(RecordOf(file, log.records), log, chain); cause.empty()) {
    verdict.other_breaks = chain.breaks().size();
  } else {
    verdict.problems.insert(verdict.problems.begin(),
                            {"chain-broken", 0, "the audit log is damaged: " + Printable(cause)});
  }
  return verdict;
}

}  // namespace sandy::report::format1
