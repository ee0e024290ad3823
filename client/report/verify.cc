#include "client/report/verify.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "client/report/compare.h"
#include "client/report/format1/wording.h"
#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::report {
namespace {

// What follows the label in the first line under the title that has it.
View AfterLabel(const ReportFile& file, View label) {
  const bool is_html = file.format == Format::kHtml;
  const std::string lead = is_html ? absl::StrCat("<strong>", label, "</strong> ")
                                   : absl::StrCat("\n> **", label, "** ");
  const size_t start = file.text.find(lead);
  if (start == std::string::npos) return "";
  const View rest = View(file.text).substr(start + lead.size());
  return rest.substr(0, rest.find(is_html ? "</p>" : "\n"));
}

// Takes a short piece of code from the start of `text`. Empty if there is none.
std::string ConsumeName(View& text, Format format) {
  constexpr size_t kMaxNameBytes = 256;
  const bool is_html = format == Format::kHtml;
  const View close = is_html ? "</code>" : "`";
  if (!absl::ConsumePrefix(&text, is_html ? "<code>" : "`")) return "";
  const size_t end = text.find(close);
  if (end > kMaxNameBytes) return "";
  const View name = text.substr(0, end);
  text.remove_prefix(end + close.size());
  return Printable(name);
}

// The time that the file states, if the host signed it at about that time, and otherwise the
// host's.
std::string TimeOfWriting(const ReportFile& file, const std::string& signed_at) {
  absl::Time stated;
  absl::Time signing;
  const bool is_near =
      absl::ParseTime(absl::RFC3339_full, AfterLabel(file, kGeneratedLabel), &stated, nullptr) &&
      absl::ParseTime(absl::RFC3339_full, signed_at, &signing, nullptr) &&
      absl::AbsDuration(signing - stated) <= absl::Hours(1);
  return is_near ? FormatTimestamp(stated) : signed_at;
}

// The content of a section's box. If it is not contained, this gives other content, so that the
// comparison fails there.
std::string ProseOf(View section, const std::vector<View>& blocks, const Markup& markup) {
  const auto heading = std::ranges::find(blocks, View(markup.Heading(2, {Words(section)})));
  const Frame frame = markup.ProseBox();
  if (heading == blocks.end()) return "";
  // It is the second block after the heading, unless the disclaimer was removed.
  for (const ptrdiff_t offset : {2, 1}) {
    View content = blocks.end() - heading > offset ? heading[offset] : "";
    if (Unwrap(content, frame.open, frame.close) && markup.IsContained(content))
      return std::string(content);
  }
  return markup.Content({Line{Words("(words in safe markup)")}});
}

Authored ReadAuthored(const ReportFile& file, const std::vector<View>& blocks,
                      const std::string& signed_at) {
  const Markup& markup = Markup::Of(file.format);
  std::optional<std::string> title;
  for (auto block = blocks.begin(); block != blocks.end() && !title; ++block)
    title = markup.ReadTitle(*block);
  return {.title = title.value_or("(a title)"),
          .generated_at = TimeOfWriting(file, signed_at),
          .summary = ProseOf(kSummarySection, blocks, markup),
          .hypotheses = ProseOf(kHypothesesSection, blocks, markup),
          .notes = ProseOf(kNotesSection, blocks, markup)};
}

// A gather's answers prove themselves by their digests, so they are checked even without bodies.
Texts ReadTexts(const std::vector<View>& blocks, const Markup& markup) {
  Texts texts;
  for (const View block : blocks) {
    if (std::optional<Quoted> quoted = markup.ReadQuoted(block)) {
      const std::string sha256 = Sha256Hex(quoted->text);
      texts[sha256] = std::move(quoted->text);
    }
  }
  return texts;
}

absl::Status CheckContent(const ReportFile& file, const v1::ReportReceipt& signed_report,
                          evidence::Source& source, const DataFileReader& read_data,
                          Verdict& verdict) {
  ASSIGN_OR_RETURN(const Facts facts, ReadFacts(source));
  verdict.withdrawn = facts.CountWithdrawn();
  verdict.claims = facts.findings.size() - verdict.withdrawn;
  verdict.gaps = facts.gaps.size();
  verdict.changes = facts.CountChanges();

  const Markup& markup = Markup::Of(file.format);
  const std::vector<View> blocks = markup.Split(file.text);
  const Texts texts = facts.gather ? ReadTexts(blocks, markup) : Texts();
  ASSIGN_OR_RETURN(const std::vector<Part> parts,
                   ComposePage({facts, source, read_data, texts},
                               ReadAuthored(file, blocks, signed_report.signed_at()),
                               signed_report.id(), file.format));
  ComparePage(parts, blocks, facts, markup, verdict);
  // The page has a stand-in for a text that the file lacks, and a forger could write just that.
  const auto lacks = [&](const std::string& sha256) {
    return !sha256.empty() && !texts.contains(sha256);
  };
  if (facts.gather && verdict.problems.empty() &&
      (std::ranges::any_of(facts.findings, lacks, &Finding::sha256) ||
       std::ranges::any_of(facts.gaps, lacks, &Gap::error_sha256))) {
    verdict.problems.push_back({"claim-altered", 0, "it lacks a text that a server gave"});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ReportFile> ReportFile::Parse(absl::string_view bytes) {
  ReportFile file = {
      .format = Format::kMarkdown,
      .text = absl::StrReplaceAll(absl::StripPrefix(bytes, "\xEF\xBB\xBF"), {{"\r\n", "\n"}})};
  // A browser still renders the file as HTML, whatever Markdown is inserted into it.
  if (absl::StartsWith(file.text, "<!doctype") || AfterLabel(file, kReportLabel).empty()) {
    file.format = Format::kHtml;
  }
  View report = AfterLabel(file, kReportLabel);
  file.id = ConsumeName(report, file.format);
  file.version = absl::ConsumePrefix(&report, kVersionLead) ? ConsumeRef(report) : 0;
  if (file.version > kFormatVersion) {
    return absl::InvalidArgumentError(absl::StrCat(
        "this release reads report formats up to ", kFormatVersion, ", and the file has format ",
        file.version, "; verify it with a later release"));
  }
  View session = AfterLabel(file, file.version == 1 ? format1::kSessionLabel : kSessionLabel);
  file.session = ConsumeName(session, file.format);
  if (file.id.empty() || file.version == 0 || report != ")" || file.session.empty()) {
    return absl::InvalidArgumentError(
        "it is not a Sandy report as it was written, in UTF-8: the lines that name the report and "
        "its session are not under its title");
  }
  file.sha256 = Sha256Hex(file.text);
  return file;
}

absl::StatusOr<ReportFile> ReportFile::Read(const std::string& path) {
  const absl::StatusOr<std::string> bytes = ReadFile(path, kMaxReportBytes);
  if (!bytes.ok()) return WithCode(absl::StatusCode::kInvalidArgument, bytes.status());
  absl::StatusOr<ReportFile> file = Parse(*bytes);
  if (!file.ok()) return Annotate(file.status(), Printable(path));
  return file;
}

bool ReportFile::HasControls() const {
  return Displayable(text) != absl::StripAsciiWhitespace(text);
}

absl::StatusOr<Verdict> VerifyAgainstEvidence(const ReportFile& file,
                                              const evidence::SignedStatement& receipt,
                                              evidence::Source& source,
                                              const DataFileReader& read_data) {
  const v1::ReportReceipt& signed_report = receipt.statement.predicate().report();
  Verdict verdict = {.recorded = {{signed_report.contents().user(), signed_report.signed_at()}}};
  const auto fault = [&verdict](const char* kind, View detail) {
    verdict.problems.push_back({kind, 0, Printable(detail)});
  };
  if (file.version != kFormatVersion) {
    fault("record-false",
          "it has format 1, which leaves out changes and withdrawals, but it was "
          "recorded by a release that does not write that format");
  } else if (signed_report.format() != NameOf(file.format) ||
             signed_report.contents().SerializeAsString() !=
                 source.contents().SerializeAsString()) {
    fault("record-false", "its receipt is for another format, or for other runs");
  } else if (const absl::Status checked =
                 CheckContent(file, signed_report, source, read_data, verdict);
             absl::IsDataLoss(checked)) {
    fault("evidence-altered", checked.message());
  } else {
    RETURN_IF_ERROR(checked);
  }
  if (file.HasControls()) fault("text-added", "control characters, or bytes not UTF-8, were added");
  if (file.sha256 != receipt.subject_sha256()) {
    fault("file-changed", "the file is not the one that was recorded: its SHA-256 differs");
  }
  return verdict;
}

absl::StatusOr<std::vector<CitedFile>> ListCitedFiles(evidence::Source& source) {
  ASSIGN_OR_RETURN(const Facts facts, ReadFacts(source));
  std::set<CitedFile> files;
  for (const Finding& finding : facts.findings) {
    if (const std::optional<CitedFile> file = FileOf(finding); file && !finding.withdrawal)
      files.insert(*file);
  }
  return std::vector<CitedFile>(files.begin(), files.end());
}

}  // namespace sandy::report
