// Lays a report out as a document.
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "client/report/notebook.h"
#include "client/report/report.h"
#include "client/report/wording.h"
#include "lib/base/text.h"

namespace sandy::report {
namespace {

using Kind = Block::Kind;
using Blocks = std::vector<Block>;

void Append(Line& line, const Line& more) { line.insert(line.end(), more.begin(), more.end()); }

void OpenSection(Section section, Blocks& out) {
  out.push_back({Kind::kSection, {Words(kSectionNames[static_cast<size_t>(section)])}});
  if (Line line = Disclaimer(section); !line.empty()) out.push_back({Kind::kParagraph, line});
}

std::string Title(const Prose& prose, const ExpectedReport& expected, const Notebook& notebook) {
  for (const std::string& title : {prose.title, expected.goal, notebook.investigation}) {
    if (std::string shown = Displayable(title); !shown.empty()) return shown;
  }
  return "Session " + expected.session;
}

void AddSummary(const std::string& summary, Blocks& out) {
  const std::string text = Displayable(summary);
  if (text.empty()) return;
  OpenSection(Section::kSummary, out);
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    out.push_back({Kind::kQuote, {Text(absl::StripAsciiWhitespace(line))}});
  }
}

// These cite claims as "[3]" and not as footnotes, which GitHub would number by their first use.
Block HypothesisItem(const Hypothesis& hypothesis, const std::set<size_t>& refs) {
  Line line = {Code(hypothesis.id)};
  const char* lead = " (";
  for (const std::string& word : {hypothesis.status, hypothesis.role}) {
    if (!word.empty()) Append(line, {Words(std::exchange(lead, ", ")), Text(word)});
  }
  Append(line, {Words(line.size() > 1 ? "): " : ": "),
                hypothesis.statement.empty() ? Words("not stated") : Text(hypothesis.statement)});
  lead = " — evidence: ";
  for (const size_t ref : refs) Append(line, {Words(std::exchange(lead, ", ")), Cite(ref)});
  if (refs.empty()) Append(line, {Words(" — "), Strong("no evidence")});
  return {Kind::kItem, line};
}

void AddHypotheses(const Notebook& notebook, const std::vector<Claim>& claims, Blocks& out) {
  std::map<std::string, std::set<size_t>> cited;
  for (const Claim& claim : claims) {
    for (const std::string& id : claim.record().List("hypotheses")) {
      if (!id.empty()) cited[id].insert(claim.ref());
    }
  }
  if (notebook.hypotheses.empty() && cited.empty()) return;
  OpenSection(Section::kHypotheses, out);
  for (const Hypothesis& hypothesis : notebook.hypotheses) {
    out.push_back(HypothesisItem(hypothesis, cited[hypothesis.id]));
    cited.erase(hypothesis.id);
  }
  for (const auto& [id, refs] : cited) out.push_back(HypothesisItem({id}, refs));
}

void AddFindings(const ExpectedReport& expected, const Notebook& notebook,
                 const std::vector<Claim>& claims, Blocks& out) {
  OpenSection(Section::kFindings, out);
  for (const Line& line : expected.lead) out.push_back({Kind::kParagraph, line});
  std::string heading;
  for (const Claim& claim : claims) {
    const Citation& citation = expected.citations[claim.ref() - 1];
    if (std::exchange(heading, Flatten(citation.heading)) != Flatten(citation.heading)) {
      out.push_back({Kind::kHeading, citation.heading});
    }
    out.push_back({.kind = Kind::kClaim, .ref = claim.ref(), .body = claim.text()});
    out.push_back({Kind::kFootnote, citation.footnote, claim.ref()});
    if (!citation.caveat.empty()) out.push_back({Kind::kParagraph, citation.caveat});
    if (notebook.changed.contains(claim.record().seq())) {
      out.push_back({Kind::kParagraph, DataChangedLine()});
    }
  }
}

Block GapItem(const Gap& gap, ExpectedReport::Kind kind) {
  std::pair<std::string, std::string> parts = absl::StrSplit(gap.detail, absl::MaxSplits('\n', 1));
  if (!FitsOnLine(parts.first)) parts = {"", gap.detail};
  const GapFrame frame = FrameOf(gap, kind);
  Block item = {.kind = Kind::kItem, .line = frame.before, .body = parts.second};
  item.line.push_back(Text(parts.first));
  Append(item.line, frame.after);
  return item;
}

void AddProvenance(const ExpectedReport& expected, Blocks& out) {
  OpenSection(Section::kProvenance, out);
  if (expected.citations.empty()) {
    out.push_back({Kind::kParagraph, NoSourcesLine()});
    return;
  }
  out.push_back({.kind = Kind::kColumns, .cells = expected.columns});
  for (size_t ref = 1; ref <= expected.citations.size(); ++ref) {
    std::vector<Line> cells = expected.citations[ref - 1].row;
    cells.insert(cells.begin(), Line{Cite(ref)});
    out.push_back({.kind = Kind::kRow, .ref = ref, .cells = std::move(cells)});
  }
}

}  // namespace

Document Report::Compose(const std::string& id, const std::string& generated_at) const {
  Blocks out = {{Kind::kTitle, {Text(Title(prose_, *expected_, *notebook_))}}};
  for (const Line& line : expected_->about) out.push_back({Kind::kQuote, line});
  out.push_back({Kind::kQuote, GeneratedLine(generated_at)});
  out.push_back({Kind::kQuote, ReportLine(id, kFormatVersion)});
  AddSummary(prose_.summary, out);
  AddHypotheses(*notebook_, claims_, out);
  AddFindings(*expected_, *notebook_, claims_, out);
  if (!gaps_.empty()) OpenSection(Section::kGaps, out);
  for (const Gap& gap : gaps_) out.push_back(GapItem(gap, expected_->kind));
  if (!notebook_->notes.empty()) OpenSection(Section::kNotes, out);
  for (const Line& note : notebook_->notes) out.push_back({Kind::kItem, note});
  AddProvenance(*expected_, out);
  return {std::move(out)};
}

}  // namespace sandy::report
