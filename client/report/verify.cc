#include "client/report/verify.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "client/report/log.h"
#include "client/report/wording.h"
#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "proto/damage.h"

namespace sandy::report {
namespace {

// The first line that is `label`, a space, and a piece of code.
const Line* Labelled(const Document& document, absl::string_view label) {
  for (const Block& block : document.blocks) {
    const Line& line = block.line;
    if (block.kind == Block::Kind::kQuote && line.size() > 2 && line[0].text == label &&
        line[2].kind == Span::Kind::kCode && !line[2].text.empty()) {
      return &line;
    }
  }
  return nullptr;
}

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

// Describes damage to the log that affects the report, or returns an empty string. A lost record
// cannot be attributed to a session, so any break within the session's range of the log counts.
std::string DamageTo(const Verdict& verdict, const SessionLog& log, const v1::AuditVerdict& chain) {
  if (chain.breaks().empty()) return chain.ok() ? Message(log.damage) : chain.problem();
  const uint64_t first = verdict.record ? StartOf(*verdict.record, log.records) : 0;
  const uint64_t last = verdict.record ? verdict.record->seq() : UINT64_MAX;
  for (const std::string& place : chain.breaks()) {
    if (BreakTouches(place, first, last))
      return "records of this session may be lost or altered " + place;
  }
  return "";
}

}  // namespace

absl::StatusOr<ReportFile> ReportFile::Parse(absl::string_view bytes) {
  const std::string text =
      absl::StrReplaceAll(absl::StripPrefix(bytes, "\xEF\xBB\xBF"), {{"\r\n", "\n"}});
  for (const Format format : {Format::kMarkdown, Format::kHtml}) {
    // A browser still renders the file as HTML, whatever Markdown is inserted into it.
    if (format == Format::kMarkdown && absl::StartsWith(text, "<!doctype")) continue;
    Document document = format == Format::kHtml ? FromHtml(text) : FromMarkdown(text);
    const Line* report = Labelled(document, kReportLabel);
    const Line* session = Labelled(document, kSessionLabel);
    if (report == nullptr || session == nullptr) continue;
    std::string id = (*report)[2].text;
    if (Flatten(*report) != Flatten(ReportLine(id, kFormatVersion))) {
      return absl::InvalidArgumentError(
          absl::StrCat("this release reads report format ", kFormatVersion, ", and the file says ",
                       Quote(Flatten(*report)), "; verify it with the release that wrote it"));
    }
    return ReportFile{.id = std::move(id),
                      .session = (*session)[2].text,
                      .format = format,
                      .sha256 = Sha256Hex(text),
                      .has_controls = Displayable(text) != absl::StripAsciiWhitespace(text),
                      .document = std::move(document)};
  }
  return absl::InvalidArgumentError(
      "it is not a Sandy report as it was written, in UTF-8: the lines \"Report:\" and \"Audit "
      "session:\" are not under its title");
}

absl::StatusOr<ReportFile> ReportFile::Read(const std::string& path) {
  const absl::StatusOr<std::string> bytes = ReadFile(path, kMaxReportBytes);
  if (!bytes.ok()) return WithCode(absl::StatusCode::kInvalidArgument, bytes.status());
  absl::StatusOr<ReportFile> file = Parse(*bytes);
  if (!file.ok()) return Annotate(file.status(), Printable(path));
  return file;
}

Verdict VerifyAgainstLog(const ReportFile& file, const std::vector<AuditRecord>& records) {
  Verdict verdict;
  const auto fault = [&verdict](const char* kind, const auto&... parts) {
    verdict.problems.push_back({kind, 0, absl::StrCat(parts...)});
  };
  // Use the first record with this id, so that recording the id again cannot replace it.
  const auto report = std::ranges::find_if(records, [&file](const AuditRecord& record) {
    return record.type() == "report" && record.Text("id") == file.id;
  });
  if (report == records.end()) {
    fault("not-recorded", "no audit record that you can see has this report; verify it on the ",
          "host that wrote it, as its author or an operator");
    return verdict;
  }
  verdict.record = *report;

  if (const absl::StatusOr<ExpectedReport> expected = ExpectedReportOf(*report, records);
      expected.ok()) {
    verdict.problems = Compare(file.document, *expected);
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
  if (file.has_controls) fault("text-added", "control characters, or bytes not UTF-8, were added");
  if (file.sha256 != report->Text("sha256")) {
    fault("file-changed", "the file is not the one that was recorded: its SHA-256 differs");
  }
  return verdict;
}

absl::StatusOr<Verdict> Verify(const client::Daemon& daemon, const ReportFile& file) {
  ASSIGN_OR_RETURN(const v1::DaemonStatus status, daemon.GetStatus());
  ASSIGN_OR_RETURN(const SessionLog log,
                   ReadSessionLog(daemon, file.session, status.is_operator()));
  // After the records are read, so that it covers them all.
  ASSIGN_OR_RETURN(const v1::AuditVerdict chain, daemon.VerifyAudit());
  Verdict verdict = VerifyAgainstLog(file, log.records);
  if (const std::string cause = DamageTo(verdict, log, chain); cause.empty()) {
    verdict.other_breaks = chain.breaks().size();
  } else {
    verdict.problems.insert(verdict.problems.begin(),
                            {"chain-broken", 0, "the audit log is damaged: " + Printable(cause)});
  }
  return verdict;
}

}  // namespace sandy::report
