#include <absl/strings/str_split.h>

#include "client/report/verify.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "tests/fuzz/fuzzer.h"

namespace sandy::report {
namespace {

// The log of the seeds, which scripts/fuzz puts in the working directory.
std::vector<AuditRecord> RecordsOf(const std::string& session) {
  static const std::vector<AuditRecord> all = [] {
    const std::string log = ReadFile("seeds/audit.jsonl", 1 * kMiB).value();
    std::vector<AuditRecord> records;
    for (const absl::string_view line : absl::StrSplit(log, '\n', absl::SkipEmpty())) {
      records.push_back(AuditRecord::Parse(std::string(line)).value());
    }
    return records;
  }();
  std::vector<AuditRecord> records = all;
  std::erase_if(records, [&](const AuditRecord& record) { return record.session() != session; });
  return records;
}

void Fuzz(absl::string_view bytes) {
  const absl::StatusOr<ReportFile> file = ReportFile::Parse(bytes);
  if (!file.ok()) return;
  const Verdict verdict = VerifyAgainstLog(*file, RecordsOf(file->session));
  if (!verdict.problems.empty()) return;
  Require(verdict.record && verdict.record->Text("sha256") == file->sha256,
          "only a report that the log records holds");
}

}  // namespace
}  // namespace sandy::report

SANDY_FUZZ(sandy::report::Fuzz)
