#include "client/report/format1/compare.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "client/report/format1/wording.h"
#include "lib/base/crypto.h"
#include "lib/base/text.h"

namespace sandy::report::format1 {
namespace {

using Kind = Block::Kind;

std::vector<std::string> FlattenAll(const std::vector<Line>& lines) {
  std::vector<std::string> texts(lines.size());
  std::ranges::transform(lines, texts.begin(), Flatten);
  return texts;
}

std::string TextOf(const Block& block) {
  return absl::StrCat(Flatten(block.line), absl::StrJoin(FlattenAll(block.cells), " | "),
                      block.line.empty() || block.body.empty() ? "" : "\n", block.body);
}

// Removes one `text` from `texts`, if it is there.
bool Take(std::vector<std::string>& texts, const std::string& text) {
  const auto found = std::ranges::find(texts, text);
  if (found == texts.end()) return false;
  texts.erase(found);
  return true;
}

struct ShownClaim {
  const Block* block;
  std::string heading;
  std::vector<std::string> caveats;
};

// A document's blocks, grouped by their role in the report. Each block is in exactly one group,
// unless it is unchecked free text.
struct Shown {
  std::vector<std::string> about;
  std::vector<std::string> lead;
  std::vector<ShownClaim> claims;
  std::map<size_t, std::string> footnotes;
  std::vector<const Block*> gaps;
  std::optional<std::vector<std::string>> columns;
  std::vector<const Block*> rows;
  std::vector<std::string> bare_headings;  // With no claim under them.
  std::vector<std::string> strays;
  std::vector<Section> undisclaimed;
};

class Sorter {
 public:
  Shown Sort(const Document& document) {
    for (const Block& block : document.blocks) {
      if (std::exchange(disclaimer_due_, false)) {
        if (IsParagraph(block, Disclaimer(section_))) continue;
        shown_.undisclaimed.push_back(section_);
      }
      const bool first = &block == &document.blocks.front();
      if (block.kind == Kind::kClaim && section_ == Section::kFindings) {
        shown_.claims.push_back({&block, heading_});
        heading_unused_ = false;
      } else if (block.foreign || !(Accept(block) || (first && block.kind == Kind::kTitle))) {
        shown_.strays.push_back(TextOf(block));
      }
    }
    if (heading_unused_) shown_.bare_headings.push_back(heading_);
    return std::move(shown_);
  }

 private:
  static bool IsParagraph(const Block& block, const Line& line) {
    return block.kind == Kind::kParagraph && !block.foreign && Flatten(block.line) == Flatten(line);
  }

  bool Accept(const Block& block) {
    if (block.kind == Kind::kSection) return Enter(Flatten(block.line));
    switch (section_) {
      case Section::kHead:
        if (block.kind == Kind::kQuote) shown_.about.push_back(Flatten(block.line));
        return block.kind == Kind::kQuote;
      case Section::kSummary:
        return block.kind == Kind::kQuote;
      case Section::kHypotheses:
      case Section::kNotes:
        return block.kind == Kind::kItem && block.body.empty();
      case Section::kFindings:
        return AcceptFinding(block);
      case Section::kGaps:
        if (block.kind == Kind::kItem) shown_.gaps.push_back(&block);
        return block.kind == Kind::kItem;
      case Section::kProvenance:
        return AcceptSource(block);
    }
    return false;
  }

  // Sections come once each, in their order.
  bool Enter(const std::string& name) {
    const auto* later = kSectionNames.begin() + static_cast<size_t>(section_) + 1;
    const auto* found = std::find(later, kSectionNames.end(), name);
    if (found == kSectionNames.end()) return false;
    section_ = static_cast<Section>(found - kSectionNames.begin());
    disclaimer_due_ = !Disclaimer(section_).empty();
    return true;
  }

  bool AcceptFinding(const Block& block) {
    const std::string text = Flatten(block.line);
    if (block.kind == Kind::kHeading) {
      if (std::exchange(heading_unused_, true)) shown_.bare_headings.push_back(heading_);
      heading_ = text;
      return true;
    }
    if (block.kind == Kind::kFootnote) return shown_.footnotes.emplace(block.ref, text).second;
    if (block.kind != Kind::kParagraph) return false;
    (shown_.claims.empty() ? shown_.lead : shown_.claims.back().caveats).push_back(text);
    return true;
  }

  bool AcceptSource(const Block& block) {
    if (block.kind == Kind::kColumns && !shown_.columns) {
      shown_.columns = FlattenAll(block.cells);
      return true;
    }
    if (block.kind == Kind::kRow) shown_.rows.push_back(&block);
    return block.kind == Kind::kRow || IsParagraph(block, NoSourcesLine());
  }

  Shown shown_;
  Section section_ = Section::kHead;
  bool disclaimer_due_ = false;
  std::string heading_;
  bool heading_unused_ = false;
};

class Comparer {
 public:
  Comparer(Shown shown, const ExpectedReport& expected)
      : shown_(std::move(shown)), expected_(expected) {}

  std::vector<Problem> Run() {
    CheckClaims();
    CheckRows();
    CheckGaps();
    CheckFixedText();
    return std::move(problems_);
  }

 private:
  template <typename... Parts>
  void Fault(const char* kind, size_t ref, const Parts&... parts) {
    problems_.push_back({kind, ref, absl::StrCat(parts...)});
  }

  const Citation& ExpectedCitation(size_t ref) const { return expected_.citations[ref - 1]; }

  std::string Describe(size_t ref) const {
    return absl::StrCat("claim ", ref, " (audit seq ", ExpectedCitation(ref).record.seq(), ")");
  }

  // Matches the document's claims to the expected ones by number and text, then by text, and last
  // by number. That way a removed claim is reported as dropped even if the rest were renumbered.
  void CheckClaims() {
    std::set<size_t> open;
    std::multimap<std::string, size_t> by_hash;
    for (size_t ref = 1; ref <= expected_.citations.size(); ++ref) {
      open.insert(ref);
      by_hash.emplace(ExpectedCitation(ref).sha256, ref);
    }
    std::vector<const Block*> moved;
    for (ShownClaim& claim : shown_.claims) {
      const Block& block = *claim.block;
      const bool intact = open.contains(block.ref) && !block.foreign &&
                          ExpectedCitation(block.ref).sha256 == Sha256Hex(block.body);
      if (intact) {
        open.erase(block.ref);
        CheckAttribution(claim);
      } else {
        moved.push_back(&block);
      }
      CheckCaveats(claim, intact);
    }
    std::vector<const Block*> changed;
    for (const Block* block : moved) {
      const auto [first, last] = by_hash.equal_range(Sha256Hex(block->body));
      const auto same = std::find_if(first, last, [&](const auto& due) {
        return due.second != block->ref && open.contains(due.second);
      });
      if (same == last) {
        changed.push_back(block);
        continue;
      }
      open.erase(same->second);
      Fault("claim-reattributed", same->second, Describe(same->second), " now has footnote ",
            block->ref, ": ", Quote(block->body));
    }
    for (const Block* block : changed) {
      if (open.erase(block->ref) > 0) {
        Fault("claim-altered", block->ref, Describe(block->ref), " was altered; it now reads ",
              Quote(block->body));
      } else {
        Fault("claim-added", block->ref, "a claim with footnote ", block->ref,
              " was added: ", Quote(block->body));
      }
    }
    for (const size_t ref : open) {
      Fault("claim-dropped", ref, Describe(ref), " was dropped; it came from ",
            Quote(Flatten(ExpectedCitation(ref).heading)));
      Take(shown_.bare_headings, Flatten(ExpectedCitation(ref).heading));
    }
  }

  void CheckAttribution(const ShownClaim& claim) {
    const size_t ref = claim.block->ref;
    const auto differs = [&](const char* what, const std::string& shown, const Line& due) {
      if (shown == Flatten(due)) return;
      Fault("claim-reattributed", ref, Describe(ref), " has the ", what, " ", Quote(shown),
            ", and the log gives ", Quote(Flatten(due)));
    };
    differs("heading", claim.heading, ExpectedCitation(ref).heading);
    differs("footnote", shown_.footnotes[ref], ExpectedCitation(ref).footnote);
  }

  void CheckCaveats(ShownClaim& claim, bool intact) {
    const size_t ref = claim.block->ref;
    shown_.footnotes.erase(ref);
    if (expected_.kind == ExpectedReport::Kind::kSession)
      Take(claim.caveats, Flatten(DataChangedLine()));
    const std::string due =
        ref <= expected_.citations.size() ? Flatten(ExpectedCitation(ref).caveat) : "";
    if (!due.empty() && !Take(claim.caveats, due) && intact) {
      Fault("text-dropped", ref, Describe(ref), " has lost its mark ", Quote(due));
    }
    for (const std::string& text : claim.caveats) Unfootnoted(text);
  }

  void Unfootnoted(const std::string& text) {
    Fault("claim-added", 0, "text with no footnote was added to the findings: ", Quote(text));
  }

  void CheckRows() {
    const std::vector<std::string> columns = FlattenAll(expected_.columns);
    if (expected_.citations.empty() ? shown_.columns.has_value() : shown_.columns != columns) {
      Fault("source-altered", 0, "the Provenance table does not have its columns");
    }
    std::map<std::string, std::vector<std::string>> rows;
    for (const Block* row : shown_.rows) {
      std::vector<std::string> cells = FlattenAll(row->cells);
      if (!rows.emplace(cells.front(), cells).second) shown_.strays.push_back(TextOf(*row));
    }
    for (size_t ref = 1; ref <= expected_.citations.size(); ++ref) {
      const auto row = rows.extract(Cite(ref).text);
      if (row.empty() || row.mapped().size() != columns.size()) {
        Fault("source-altered", ref, "the Provenance row of ", Describe(ref), " is ",
              row.empty() ? "missing" : "misshapen");
        continue;
      }
      for (size_t i = 1; i < columns.size(); ++i) {
        const std::string due = Flatten(ExpectedCitation(ref).row[i - 1]);
        if (row.mapped()[i] == due) continue;
        Fault("source-altered", ref, "the Provenance row of ", Describe(ref), " has ", columns[i],
              " ", Quote(row.mapped()[i]), ", and the log gives ", Quote(due));
      }
    }
    for (const auto& [ref, cells] : rows) {
      Fault("source-altered", 0,
            "a Provenance row was added: ", Quote(absl::StrJoin(cells, " | ")));
    }
  }

  // A gap is identified by the audit seq at the end of its line.
  void CheckGaps() {
    std::map<std::string, const Block*> by_ending;
    for (const Block* item : shown_.gaps) {
      const std::string line = Flatten(item->line);
      const std::string ending = line.substr(line.rfind(' ') + 1);
      if (!by_ending.emplace(ending, item).second) AddedGap(*item);
    }
    for (const Gap& gap : expected_.gaps) {
      const auto item = by_ending.extract(absl::StrCat(gap.record.seq(), ")"));
      const std::string name =
          absl::StrCat("the gap of ", Quote(gap.Action()), " (audit seq ", gap.record.seq(), ")");
      if (item.empty()) {
        Fault("gap-dropped", 0, name, " was dropped: ", gap.reason, ", ", Quote(gap.detail));
      } else if (!MatchesGap(*item.mapped(), gap)) {
        Fault("gap-altered", 0, name, " was altered; it now reads ", Quote(TextOf(*item.mapped())));
      }
    }
    for (const auto& [ending, item] : by_ending) AddedGap(*item);
  }

  void AddedGap(const Block& item) {
    Fault("gap-added", 0, "a gap was added: ", Quote(TextOf(item)));
  }

  bool MatchesGap(const Block& item, const Gap& gap) const {
    const GapFrame frame = FrameOf(gap, expected_.kind);
    const std::string line = Flatten(item.line);
    absl::string_view first = line;
    return absl::ConsumePrefix(&first, Flatten(frame.before)) &&
           absl::ConsumeSuffix(&first, Flatten(frame.after)) &&
           IsDetailOf(
               gap, absl::StrCat(first, first.empty() || item.body.empty() ? "" : "\n", item.body));
  }

  void CheckFixedText() {
    for (const auto& [shown, due] :
         {std::pair{&shown_.about, &expected_.about}, std::pair{&shown_.lead, &expected_.lead}}) {
      for (const std::string& line : FlattenAll(*due)) {
        if (!Take(*shown, line)) Fault("text-dropped", 0, "it no longer says ", Quote(line));
      }
    }
    for (const Section section : shown_.undisclaimed) {
      Fault("text-dropped", 0, "it no longer says ", Quote(Flatten(Disclaimer(section))));
    }
    for (const std::string& line : shown_.lead) Unfootnoted(line);
    for (const absl::string_view label : {kGeneratedLabel, kReportLabel}) {
      const auto line = std::ranges::find_if(
          shown_.about, [label](const std::string& text) { return absl::StartsWith(text, label); });
      if (line != shown_.about.end()) shown_.about.erase(line);
    }
    for (const auto& [ref, text] : shown_.footnotes) {
      // A dropped claim is already reported, so its leftover footnote is not.
      if (ref > expected_.citations.size()) shown_.strays.push_back(text);
    }
    for (const auto* texts : {&shown_.about, &shown_.bare_headings, &shown_.strays}) {
      for (const std::string& text : *texts) {
        Fault("text-added", 0, "text or markup was added: ", Quote(text));
      }
    }
  }

  Shown shown_;
  const ExpectedReport& expected_;
  std::vector<Problem> problems_;
};

}  // namespace

std::vector<Problem> Compare(const Document& document, const ExpectedReport& expected) {
  return Comparer(Sorter().Sort(document), expected).Run();
}

}  // namespace sandy::report::format1
