#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "client/report/excerpt.h"
#include "client/report/format1/verify.h"
#include "client/report/summary.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "tests/fuzz/fuzzer.h"

namespace sandy::report {
namespace {

using evidence::AuditRecord;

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

// The bytes stand for a file of format 2, for a summary and for a data file.
void FuzzMarkup(View bytes, Format format) {
  const Markup& markup = Markup::Of(format);
  const std::vector<View> blocks = markup.Split(bytes);
  Require(absl::StrJoin(blocks, "") == bytes, "every byte of a file is in a block");
  for (const View block : blocks) {
    markup.ReadTitle(block);
    markup.ReadQuoted(block);
    markup.IsContained(block);
  }
  const View summary = bytes.substr(0, kMaxSummaryBytes);
  Require(Displayable(summary).empty() || markup.IsContained(RenderSummary(summary, 3, format)),
          "a summary stays in its box");
  for (const View name : {"a.json", "a.csv"}) {
    Require(markup.IsContained(markup.Content(ExcerptOfFile(name, bytes, std::ssize(bytes)))),
            "an excerpt stays in its box");
  }
}

void Fuzz(absl::string_view bytes) {
  for (const Format format : {Format::kMarkdown, Format::kHtml}) FuzzMarkup(bytes, format);
  const absl::StatusOr<ReportFile> file = ReportFile::Parse(bytes);
  if (!file.ok() || file->version != 1) return;
  const std::vector<AuditRecord> records = RecordsOf(file->session);
  if (!format1::VerifyAgainstLog(*file, records, /*some_expired=*/false).problems.empty()) return;
  Require(std::ranges::count(records, file->sha256,
                             [](const AuditRecord& one) { return one.Text("sha256"); }) > 0,
          "only a report that the log records holds");
}

}  // namespace
}  // namespace sandy::report

SANDY_FUZZ(sandy::report::Fuzz)
