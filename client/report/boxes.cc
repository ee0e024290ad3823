#include "client/report/boxes.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "client/common/shape_masking.h"
#include "client/report/excerpt.h"
#include "client/report/wording.h"
#include "lib/base/text.h"
#include "lib/evidence/not_kept.h"

namespace sandy::report {
namespace {

using BodyKind = evidence::Source::Kind;
using CodeFile = v1::RunInputs::File;

constexpr size_t kMaxCodeFiles = 5;
constexpr size_t kMaxCodeLines = 1000;
constexpr size_t kMaxCodeBytes = 32 * kKiB;
constexpr size_t kMaxRequestLines = 400;
constexpr size_t kMaxRequestBytes = 16 * kKiB;
constexpr size_t kFindingsWithExcerpt = 200;
constexpr size_t kFindingsWithOpenExcerpt = 10;

bool FitsIn(const Frame& frame, const Markup& markup, View block) {
  return Unwrap(block, frame.open, frame.close) && markup.IsContained(block);
}

// A guess, by whether a line that imports something has the file's name.
bool SeemsToImport(View code, View path) {
  const View name = path.substr(path.rfind('/') + 1);
  const View stem = name.substr(0, name.rfind('.'));
  for (const View line : absl::StrSplit(code.substr(0, kMaxCodeBytes), '\n')) {
    if (!absl::StrContains(line, stem)) continue;
    const std::vector<View> words = absl::StrSplit(line, absl::ByAnyChar(" \t\"'/.(),;"));
    const auto has = [&words](View word) { return std::ranges::find(words, word) != words.end(); };
    if (has(stem) && (has("import") || has("from") || has("require") || has("source"))) return true;
  }
  return false;
}

// The script, and the files that it imports.
absl::StatusOr<Exhibit> ReadCode(evidence::Source& source, const RunFacts& run) {
  ASSIGN_OR_RETURN(const v1::RunInputs inputs, source.ReadInputs(run.id, run.inputs_sha256));
  std::vector<const CodeFile*> files;
  for (const CodeFile& file : inputs.files()) {
    if (inputs.script().empty() || file.path() == inputs.script()) files.push_back(&file);
  }
  Exhibit exhibit;
  for (size_t i = 0; i < std::min(files.size(), kMaxCodeFiles); ++i) {
    ASSIGN_OR_RETURN(const std::string code,
                     source.ReadBody(run.id, BodyKind::kInput, files[i]->sha256()));
    if (i > 0) exhibit.emplace_back(Line{Code(files[i]->path()), Words(":")});
    AddClipped(code, kMaxCodeLines, kMaxCodeBytes, exhibit);
    for (const CodeFile& file : inputs.files()) {
      const bool is_new = std::ranges::find(files, &file) == files.end();
      if (is_new && SeemsToImport(code, file.path())) files.push_back(&file);
    }
  }
  if (files.size() > kMaxCodeFiles) {
    exhibit.emplace_back(
        Line{Words("Not shown: " + Counted(files.size() - kMaxCodeFiles, "more file") + ".")});
  }
  if (!inputs.args().empty()) {
    exhibit.emplace_back(Line{Words("Arguments, one on each line:")});
    AddClipped(absl::StrJoin(inputs.args(), "\n"), kMaxRequestLines, kMaxRequestBytes, exhibit);
  }
  if (exhibit.empty()) exhibit.emplace_back(Line{Words("The run had no such file.")});
  return exhibit;
}

// Each argument is a block that a writer can have put in the place of a file that has not changed.
std::function<std::optional<Remark>(View)> JudgeOfIntactFile(const std::string& usual,
                                                             const std::string& shown,
                                                             const std::string& marked,
                                                             const std::string& withheld) {
  return [=](View block) -> std::optional<Remark> {
    if (block == usual || block == shown) return Remark();
    if (block == marked)
      return Remark{"the report says that its file had changed, but it is intact"};
    if (block == withheld)
      return Remark{"the report withholds it, but this release sees no secret in it"};
    return std::nullopt;
  };
}

}  // namespace

std::string Boxes::Boxed(const Frame& frame, const Exhibit& exhibit) const {
  return absl::StrCat(frame.open, markup_.Content(exhibit), frame.close);
}

absl::StatusOr<Part> Boxes::OfBody(Part part, const Frame& frame,
                                   const absl::StatusOr<Exhibit>& exhibit,
                                   const std::string& sha256, const std::string& not_kept) const {
  if (exhibit.ok()) {
    part.text = Boxed(frame, *exhibit);
    return part;
  }
  if (!absl::IsNotFound(exhibit.status())) return exhibit.status();
  const std::string why = sha256.empty() || !not_kept.empty()
                              ? WhyNotKept(not_kept)
                              : "it was no longer kept when this report was written";
  part.text = Boxed(frame, {Line{Words("Not shown: " + why + ".")}});
  // If the records prove that there never was a body, no report can show one.
  if (sha256.empty() || not_kept == evidence::kSwitchedOff || not_kept == evidence::kUnmasked) {
    return part;
  }
  part.judge = [frame, markup = &markup_, remark = Remark{Message(exhibit.status())}](View block) {
    return FitsIn(frame, *markup, block) ? std::optional(remark) : std::nullopt;
  };
  return part;
}

absl::StatusOr<Part> Boxes::CodeOf(size_t run_index, size_t ref, Fold fold) {
  const RunFacts& run = sources_.facts.runs[run_index];
  if (std::exchange(code_run_, run_index) != run_index) code_ = ReadCode(sources_.evidence, run);
  return OfBody({Part::Role::kCode, ref},
                markup_.Box({Strong("Code:"), Words(" "), Code(run.script)}, fold), code_,
                run.inputs_sha256, run.inputs_not_kept);
}

Part Boxes::CallsOf(size_t run_index, size_t ref, Fold fold) const {
  const RunCalls& calls = sources_.facts.runs[run_index].calls;
  Table table = {{"Action", "About", "Result", "Times", "Where"}};
  size_t rest = calls.total;
  for (const auto& [target, result, count] : calls.groups) {
    table.rows.push_back(
        {target.action, target.resource, result, absl::StrCat(count), target.place});
    rest -= count;
  }
  Exhibit exhibit = {table};
  if (calls.total == 0) exhibit = {Line{Words("The run made no call.")}};
  if (rest > 0) exhibit.emplace_back(Line{Words("Not shown: " + Counted(rest, "more call") + ".")});
  const Line label = {Strong("Calls:"), Words(absl::StrCat(" ", calls.total))};
  return {Part::Role::kCalls, ref, Boxed(markup_.Box(label, fold), exhibit)};
}

absl::StatusOr<Exhibit> Boxes::ReadRequest(size_t run, BodyKind kind,
                                           const std::string& sha256) const {
  ASSIGN_OR_RETURN(const std::string body,
                   sources_.evidence.ReadBody(sources_.facts.runs[run].id, kind, sha256));
  Exhibit exhibit;
  AddClipped(body, kMaxRequestLines, kMaxRequestBytes, exhibit);
  return exhibit;
}

absl::StatusOr<Part> Boxes::ArgumentsOf(const Finding& finding, Fold fold) const {
  const std::string sha256 = finding.record.Text("requestSha256");
  return OfBody({Part::Role::kCalls, finding.ref}, markup_.Box({Strong("Arguments")}, fold),
                ReadRequest(finding.run, BodyKind::kInput, sha256), sha256,
                finding.record.Text("notKept"));
}

absl::StatusOr<Part> Boxes::RequestOf(const Change& change, size_t number) const {
  const BodyKind kind = change.is_tool ? BodyKind::kInput : BodyKind::kExchange;
  return OfBody(
      {Part::Role::kRequest, number},
      markup_.Box({Strong("What was sent"), Words(", with secrets masked")}, Fold::kClosed),
      ReadRequest(change.run, kind, change.request_sha256), change.request_sha256,
      change.request_not_kept);
}

Part Boxes::DataInText(const Finding& finding, View text) const {
  const Exhibit excerpt = finding.ref <= kFindingsWithExcerpt ? ExcerptOfJson(text) : Exhibit();
  return {Part::Role::kData, finding.ref,
          excerpt.empty() ? "" : Boxed(markup_.Box({Strong("Data")}, Fold::kOpen), excerpt)};
}

absl::StatusOr<Boxes::Data> Boxes::LookAt(const CitedFile& cited, size_t ref) const {
  const absl::StatusOr<DataFile> file = sources_.read_data(cited);
  if (!file.ok() && !absl::IsNotFound(file.status())) return file.status();
  Data data = {ref, file.status(), file.ok() && file->sha256 != cited.sha256};
  if (!file.ok() || data.is_changed || ref > kFindingsWithExcerpt) return data;
  data.excerpt = markup_.Content(ExcerptOfFile(cited.path, file->start, cited.bytes));
  // An excerpt is withheld and never masked, since the rules for masking differ between releases.
  data.has_secret = client::MaskShapes(file->start) != file->start;
  return data;
}

absl::StatusOr<Part> Boxes::DataOf(const Finding& finding, const CitedFile& cited) {
  if (!data_.contains(cited)) {
    ASSIGN_OR_RETURN(Data looked_at, LookAt(cited, finding.ref));
    data_[cited] = std::move(looked_at);
  }
  const Data& data = data_[cited];
  const bool is_repeat = data.first_ref != finding.ref;
  const Line label = {Strong("Data:"), Words(" "), Code(cited.path),
                      Words(" (" + Counted(cited.bytes, "byte") + ")")};
  const auto labelled = [&](const Line& more) {
    Line line = label;
    Append(line, more);
    return markup_.Aside(line);
  };
  const Fold first_fold = finding.ref <= kFindingsWithOpenExcerpt ? Fold::kOpen : Fold::kClosed;
  const Frame frame = markup_.Box(label, is_repeat ? Fold::kRepeat : first_fold);
  const bool has_excerpt =
      finding.ref <= kFindingsWithExcerpt && !(is_repeat && format_ == Format::kMarkdown);

  // The three blocks that a writer can have put here.
  const std::string shown =
      has_excerpt ? absl::StrCat(frame.open, data.excerpt, frame.close)
                  : labelled(is_repeat ? Line{Words(", as for "), Cite(data.first_ref)} : Line());
  const std::string withheld =
      has_excerpt ? labelled({Words(". Not shown: it holds what looks like a secret.")}) : shown;
  const std::string marked =
      markup_.Warning({Strong("Data file changed."), Words(" "), Code(cited.path),
                       Words(" has been altered or removed since this finding was recorded.")});

  Part part = {Part::Role::kData, finding.ref, data.has_secret ? withheld : shown};
  if (data.missing.ok() && !data.is_changed) {
    part.judge = JudgeOfIntactFile(part.text, shown, marked, withheld);
    return part;
  }
  part.text = marked;
  const Remark now = {data.is_changed ? "" : Message(data.missing), data.is_changed};
  part.judge = [=, markup = &markup_](View block) -> std::optional<Remark> {
    if (block == marked) return Remark{"its file has changed, as the report says"};
    const bool fits = block == withheld || (has_excerpt && FitsIn(frame, *markup, block));
    return fits ? std::optional(now) : std::nullopt;
  };
  return part;
}

}  // namespace sandy::report
