#include "client/report/notebook.h"

#include <algorithm>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "client/common/json.h"
#include "client/common/shape_masking.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::report {
namespace {

using client::Json;
using client::StringMember;

constexpr const char* kHypothesesFile = "hypotheses.json";
constexpr const char* kLedgerFile = "evidence.jsonl";
constexpr size_t kMaxHypothesesBytes = 1 * kMiB;
constexpr size_t kMaxLedgerBytes = 32 * kMiB;
constexpr size_t kMaxLedgerLines = 10 * kMaxReportClaims;

constexpr size_t kMaxHypothesisFieldBytes = 2 * kKiB;
constexpr size_t kMaxHypothesesListBytes = 100 * kKiB;
constexpr size_t kMaxCitations = 100;

std::string Entries(size_t count) {
  return absl::StrCat(count, count == 1 ? " entry" : " entries");
}

std::string ShortField(View text) {
  const View shown = Utf8Prefix(text, kMaxHypothesisFieldBytes);
  return absl::StrCat(shown, shown.size() < text.size() ? "…" : "");
}

Line HypothesisLine(const Hypothesis& hypothesis, const std::set<size_t>& refs) {
  Line line = {Code(ShortField(hypothesis.id))};
  const char* lead = " (";
  for (const std::string& word : {hypothesis.status, hypothesis.role}) {
    if (!word.empty()) Append(line, {Words(std::exchange(lead, ", ")), Text(ShortField(word))});
  }
  Append(line, {Words(line.size() > 1 ? "): " : ": "),
                hypothesis.statement.empty() ? Words("not stated")
                                             : Text(ShortField(hypothesis.statement))});
  size_t cited = 0;
  for (const size_t ref : refs) {
    if (cited++ < kMaxCitations)
      Append(line, {Words(cited == 1 ? " — evidence: " : ", "), Cite(ref)});
  }
  if (cited > kMaxCitations)
    line.push_back(Words(absl::StrCat(" and ", cited - kMaxCitations, " more")));
  if (refs.empty()) Append(line, {Words(" — "), Strong("no evidence")});
  return line;
}

}  // namespace

std::vector<Line> ListHypotheses(const Notebook& notebook, const Facts& facts) {
  std::map<std::string, std::set<size_t>> cited;
  for (const Finding& finding : facts.findings) {
    for (const std::string& id : finding.record.List("hypotheses")) {
      if (!id.empty() && !finding.withdrawal) cited[id].insert(finding.ref);
    }
  }
  std::vector<Line> lines;
  size_t bytes = 0;
  size_t left_out = 0;
  const auto add = [&](const Hypothesis& hypothesis, const std::set<size_t>& refs) {
    if (bytes < kMaxHypothesesListBytes) {
      bytes += Flatten(lines.emplace_back(HypothesisLine(hypothesis, refs))).size();
    } else {
      ++left_out;
    }
  };
  for (const Hypothesis& hypothesis : notebook.hypotheses) {
    add(hypothesis, cited[hypothesis.id]);
    cited.erase(hypothesis.id);
  }
  for (const auto& [id, refs] : cited) add({id}, refs);
  if (left_out > 0) lines.push_back({Words(absl::StrCat("and ", left_out, " more"))});
  return lines;
}

SessionFiles::SessionFiles(absl::StatusOr<UniqueFd> output) {
  if (!output.ok()) {
    Note("output/", "could not be opened.");
    return;
  }
  output_ = std::make_shared<const UniqueFd>(*std::move(output));
  ReadHypotheses();
  ReadLedger();
}

void SessionFiles::Note(const char* name, absl::string_view words) {
  notebook_.notes.push_back({Code(name), Words(absl::StrCat(" ", words))});
}

// Empty if the file is missing. Also empty, with a note added, if it cannot be read.
std::string SessionFiles::Read(const char* name, size_t max_bytes) {
  const absl::StatusOr<PlainFile> file = OpenPlain(output_->get(), name);
  const absl::StatusOr<std::string> text =
      file.ok() ? ReadAll(file->fd.get(), max_bytes) : file.status();
  if (text.ok()) return std::string(absl::StripPrefix(*text, "\xEF\xBB\xBF"));
  if (absl::IsOutOfRange(text.status())) {
    Note(name, absl::StrCat("is larger than ", max_bytes / kMiB, " MiB, and was not read."));
  } else if (absl::IsInvalidArgument(text.status())) {
    Note(name, "is a symlink, a folder or a special file, and was not read.");
  } else if (!absl::IsNotFound(text.status())) {
    Note(name, "could not be read.");
  }
  return "";
}

void SessionFiles::ReadHypotheses() {
  const std::string text = Read(kHypothesesFile, kMaxHypothesesBytes);
  if (text.empty()) return;
  Json file = client::ParseJson(client::MaskShapes(text));
  if (!file.is_object() || !file["hypotheses"].is_array()) {
    Note(kHypothesesFile, "is not a JSON object, in UTF-8, with a list of hypotheses.");
    return;
  }
  notebook_.investigation = StringMember(file, "investigation");
  std::set<std::string> ids;
  size_t skipped = 0;
  for (const Json& item : file["hypotheses"]) {
    Hypothesis hypothesis = {StringMember(item, "id"), StringMember(item, "statement"),
                             StringMember(item, "status"), StringMember(item, "role")};
    if (!hypothesis.id.empty() && ids.insert(hypothesis.id).second) {
      notebook_.hypotheses.push_back(std::move(hypothesis));
    } else {
      ++skipped;
    }
  }
  if (skipped > 0) {
    Note(kHypothesesFile,
         absl::StrCat("has ", Entries(skipped), " with no id or a repeated one, left out here."));
  }
}

void SessionFiles::ReadLedger() {
  const std::string text = Read(kLedgerFile, kMaxLedgerBytes);
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    if (ledger_.size() == kMaxLedgerLines) {
      Note(kLedgerFile, absl::StrCat("was read only to its line ", kMaxLedgerLines, "."));
      return;
    }
    const Json entry = client::ParseJson(std::string(line));
    ledger_.emplace_back(StringMember(entry, "id"), StringMember(entry, "summary"));
  }
}

DataFileReader SessionFiles::DataReader() const {
  return [output = output_](const CitedFile& cited) -> absl::StatusOr<DataFile> {
    if (!output) return absl::NotFoundError("the output folder cannot be opened");
    return ReadDataFile(output->get(), cited);
  };
}

Notebook SessionFiles::CompareWith(const Facts& facts) const {
  Notebook notebook = notebook_;
  std::set<std::pair<std::string, std::string>> logged;
  std::map<CitedFile, bool> is_intact;
  for (const Finding& finding : facts.findings) {
    logged.emplace(finding.record.Text("id"), finding.record.Text("summary"));
    const std::optional<CitedFile> file = FileOf(finding);
    if (!file || finding.withdrawal) continue;
    if (!is_intact.contains(*file)) {
      is_intact[*file] = DataReader()(*file).value_or(DataFile()).sha256 == file->sha256;
    }
    if (!is_intact[*file]) notebook.changed.insert(finding.ref);
  }
  const auto unlogged = std::ranges::count_if(
      ledger_, [&logged](const auto& line) { return !logged.contains(line); });
  if (unlogged > 0) {
    notebook.notes.push_back(
        {Code(kLedgerFile), Words(absl::StrCat(" has ", Entries(unlogged),
                                               " that the receipts lack, left out here."))});
  }
  if (!notebook.changed.empty()) {
    notebook.notes.push_back({Words(
        absl::StrCat("The data file has changed for ", Entries(notebook.changed.size()), "."))});
  }
  return notebook;
}

}  // namespace sandy::report
