#include "client/report/page.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "client/report/boxes.h"
#include "client/report/wording.h"

namespace sandy::report {
namespace {

using Role = Part::Role;
using Group = Markup::Group;

// Past this, a run's code and calls stand only with its first finding.
constexpr size_t kFindingsWithOwnCode = 50;
constexpr size_t kChangesWithRequest = 200;  // An approved one always has its request.

class Composer {
 public:
  Composer(const PageSources& sources, const Authored& authored, Format format)
      : facts_(sources.facts),
        texts_(sources.texts),
        authored_(authored),
        is_html_(format == Format::kHtml),
        markup_(Markup::Of(format)),
        boxes_(sources, format) {}

  absl::StatusOr<std::vector<Part>> Compose(const std::string& id) && {
    for (std::string& block : markup_.Opening(authored_.title)) Add(Role::kText, std::move(block));
    Add(Role::kText, markup_.Header(HeaderLines(id)));
    Add(Role::kText, markup_.Paragraph(OverviewOf(facts_)));
    AddProse(kSummarySection, authored_.summary,
             {Strong("Not a claim."),
              Words(" This is model prose, or the requester's. Sandy does not check it.")});
    AddProse(kHypothesesSection, authored_.hypotheses,
             {Words("These are the author's own words. Sandy does not check them.")});
    RETURN_IF_ERROR(AddFindings());
    RETURN_IF_ERROR(AddChanges());
    AddGaps();
    AddOtherAttempts();
    AddProse(kNotesSection, authored_.notes,
             {Words("These are about the session's files. No receipt backs them.")});
    if (!is_html_ && !facts_.gather) RETURN_IF_ERROR(AddCodeAndCalls());
    AddProvenance();
    Add(Role::kFrame, markup_.Closing());
    return std::move(parts_);
  }

 private:
  void Add(Part part) {
    part.section = section_;
    if (!part.text.empty()) parts_.push_back(std::move(part));
  }
  void Add(Role role, std::string text, size_t number = 0) { Add({role, number, std::move(text)}); }
  absl::Status AddBox(absl::StatusOr<Part> part) {
    RETURN_IF_ERROR(part.status());
    Add(*std::move(part));
    return absl::OkStatus();
  }
  void Open(Group group, size_t number = 0) {
    Add(Role::kFrame, markup_.FrameOf(group, number).open);
  }
  void Close(Group group) { Add(Role::kFrame, markup_.FrameOf(group, 0).close); }
  void Say(View words) { Add(Role::kText, markup_.Aside({Words(words)})); }

  void OpenSection(View name, Role role) {
    section_ = role;
    Add(Role::kText, markup_.Heading(2, {Words(name)}));
  }

  // A verifier lacks the text only if the file does, and then the comparison fails in any case.
  View TextWithDigest(const std::string& sha256) const {
    const auto found = texts_.find(sha256);
    return found != texts_.end() ? View(found->second) : View("(a text that the report lacks)");
  }

  std::vector<Line> HeaderLines(const std::string& id) const {
    std::vector<Line> lines;
    const auto add = [&lines](View label, const Line& rest) {
      Append(lines.emplace_back(Line{Strong(label), Words(" ")}), rest);
    };
    if (const std::optional<AuditRecord>& start = facts_.gather) {
      add("Goal:", {Text(start->Text("goal"))});
      if (!start->Text("plannedBy").empty()) add("Planned by:", {Text(start->Text("plannedBy"))});
      if (start->Number("offline") != 0) {
        add("Offline:", {Words("the network was off, so no server could reach any host.")});
      }
    }
    add(kSessionLabel, {Code(facts_.session), Words(", of user "), Text(facts_.user)});
    add(kGeneratedLabel, {Text(authored_.generated_at)});
    add(kReportLabel, {Code(id), Words(absl::StrCat(kVersionLead, kFormatVersion, ")"))});
    return lines;
  }

  void AddProse(View name, const std::string& content, const Line& disclaimer) {
    if (content.empty()) return;
    OpenSection(name, Role::kText);
    Add(Role::kText, markup_.Aside(disclaimer));
    const Frame frame = markup_.ProseBox();
    Add(Role::kProse, absl::StrCat(frame.open, content, frame.close));
  }

  absl::Status AddFindings() {
    OpenSection("Findings", Role::kClaim);
    if (facts_.findings.empty()) {
      Add(Role::kText, markup_.Warning({Strong("No data could be retrieved."),
                                        Words(" Nothing was made up in its place.")}));
    }
    if (!facts_.gather) {
      Say(facts_.findings.empty()
              ? "No script of this session has recorded evidence."
              : "Each finding is a script's own words. The receipts show what wrote it and what "
                "that run called, not that it is true.");
    }
    std::string last_heading;
    for (const Finding& finding : facts_.findings) {
      const std::string heading = markup_.Heading(
          3, facts_.gather ? Line{Text(finding.record.Text("task"))}
                           : HeadingOf(facts_.runs[finding.data_run.value_or(finding.run)]));
      if (std::exchange(last_heading, heading) != heading)
        Add(Role::kAttribution, heading, finding.ref);
      Open(Group::kFinding, finding.ref);
      RETURN_IF_ERROR(AddFinding(finding));
      Close(Group::kFinding);
    }
    return absl::OkStatus();
  }

  absl::Status AddFinding(const Finding& finding) {
    const size_t ref = finding.ref;
    // A gather's Markdown has its claims directly under their task, unless a citation needs this
    // heading as its anchor.
    if (is_html_ || !facts_.gather || summary_cites_) {
      Add(Role::kAttribution, markup_.Heading(4, {Words(absl::StrCat("Finding ", ref))}), ref);
    }
    const std::string text =
        facts_.gather ? std::string(TextWithDigest(finding.sha256)) : TextOfEntry(finding.record);
    if (finding.withdrawal) Add(Role::kWithdrawal, markup_.Warning(WithdrawalOf(finding)), ref);
    Add(Role::kClaim, markup_.Claim(ref, text, finding.withdrawal.has_value()), ref);
    Add(Role::kAttribution, markup_.Footnote(ref, FootnoteOf(finding, facts_)), ref);
    if (finding.withdrawal) return absl::OkStatus();

    if (const Line origin = DataOriginOf(finding, facts_); !origin.empty()) {
      Add(Role::kText, finding.data_run ? markup_.Aside(origin) : markup_.Warning(origin), ref);
    }
    for (const Line& warning : {CaveatOf(finding, facts_), DigestOnlyLine(finding, facts_)}) {
      if (!warning.empty()) Add(Role::kText, markup_.Warning(warning), ref);
    }
    if (facts_.gather) {
      Add(boxes_.DataInText(finding, text));
    } else if (const std::optional<CitedFile> cited = FileOf(finding)) {
      RETURN_IF_ERROR(AddBox(boxes_.DataOf(finding, *cited)));
    } else if (!finding.record.Text("dataFile").empty()) {
      Add(Role::kText,
          markup_.Warning({Strong("No data."), Words(" The file that it names did not exist.")}),
          ref);
    }
    return is_html_ || facts_.gather ? AddOrigin(finding) : absl::OkStatus();
  }

  // The code and calls behind a finding.
  absl::Status AddOrigin(const Finding& finding) {
    const bool is_repeat = HasSameOrigin(finding);
    if (!is_repeat) first_of_origin_ = &finding;
    if (is_repeat && !is_html_) return absl::OkStatus();
    if (is_repeat && finding.ref > kFindingsWithOwnCode) {
      Add(Role::kText,
          markup_.Aside(
              {Words("It has the same origin as "), Cite(first_of_origin_->ref), Words(".")}),
          finding.ref);
      return absl::OkStatus();
    }
    const Fold fold = is_repeat ? Fold::kRepeat : Fold::kClosed;
    if (facts_.gather) return AddBox(boxes_.ArgumentsOf(finding, fold));
    for (const std::optional<size_t> run : {finding.data_run, std::optional(finding.run)}) {
      if (!run) continue;
      RETURN_IF_ERROR(AddBox(boxes_.CodeOf(*run, finding.ref, fold)));
      Add(boxes_.CallsOf(*run, finding.ref, fold));
    }
    return absl::OkStatus();
  }

  bool HasSameOrigin(const Finding& finding) const {
    if (first_of_origin_ == nullptr) return false;
    return facts_.gather ? first_of_origin_->record.seq() == finding.record.seq()
                         : first_of_origin_->run == finding.run &&
                               first_of_origin_->data_run == finding.data_run;
  }

  // Markdown cannot fold them away, so they come after what a reader needs first.
  absl::Status AddCodeAndCalls() {
    for (const Finding& finding : facts_.findings) {
      if (finding.withdrawal || HasSameOrigin(finding)) continue;
      if (first_of_origin_ == nullptr) OpenSection("Code and calls", Role::kText);
      Add(Role::kText, markup_.Heading(3, {Words("The run of "), Cite(finding.ref)}), finding.ref);
      RETURN_IF_ERROR(AddOrigin(finding));
    }
    return absl::OkStatus();
  }

  absl::Status AddChanges() {
    if (facts_.gather && facts_.changes.empty()) return absl::OkStatus();
    OpenSection("Changes", Role::kChange);
    if (facts_.changes.empty()) {
      Add(Role::kText,
          markup_.Paragraph({Words("The receipts show no write that may have taken effect.")}));
    }
    if (facts_.unmarked_runs > 0) {
      Add(Role::kText,
          markup_.Warning(
              {Strong("This may be incomplete."),
               Words(absl::StrCat(" An earlier release, which did not mark writes, recorded ",
                                  Counted(facts_.unmarked_runs, "run"), "."))}));
    }
    if (facts_.called_tools) Say("A hosted tool counts as a write only if it needs an approval.");
    for (size_t number = 1; number <= facts_.changes.size(); ++number) {
      RETURN_IF_ERROR(AddChange(facts_.changes[number - 1], number));
    }
    for (const auto& [action, count] : facts_.more_changes) {
      Add(Role::kChange, markup_.Paragraph({Strong(Counted(count, "more change") + ":"), Words(" "),
                                            Code(action), Words(", too many to list.")}));
    }
    return absl::OkStatus();
  }

  absl::Status AddChange(const Change& change, size_t number) {
    const std::vector<Line> lines = LinesOf(change, number, facts_);
    Open(Group::kChange);
    Add(Role::kChange, markup_.Paragraph(lines[0]), number);
    for (size_t i = 1; i < lines.size(); ++i) Add(Role::kChange, markup_.Aside(lines[i]), number);
    if (change.approval || number <= kChangesWithRequest) {
      RETURN_IF_ERROR(AddBox(boxes_.RequestOf(change, number)));
    }
    Close(Group::kChange);
    return absl::OkStatus();
  }

  void AddGapList(View lead, const std::vector<Gap>& gaps, bool is_folded) {
    if (gaps.empty()) return;
    if (!lead.empty()) Say(lead);
    if (is_folded) Open(Group::kFolded, gaps.size());
    Open(Group::kList);
    for (const Gap& gap : gaps) {
      const View words = gap.error_sha256.empty() ? "" : TextWithDigest(gap.error_sha256);
      const bool is_inline = FitsOnLine(words);
      Add(Role::kGap, markup_.Item(LineOf(gap, facts_, is_inline ? words : "")));
      if (const size_t end = gap.detail.find('\n'); end != std::string::npos) {
        Add(Role::kGap, markup_.Quotation({gap.detail.substr(end + 1)}));
      }
      if (!is_inline) Add(Role::kGap, markup_.Quotation({std::string(words)}));
    }
    Close(Group::kList);
    if (is_folded) Close(Group::kFolded);
  }

  void AddGaps() {
    if (facts_.gaps.empty()) return;
    OpenSection("Gaps", Role::kGap);
    const auto exploratory = std::ranges::find(facts_.gaps, true, &Gap::is_exploratory);
    AddGapList("", {facts_.gaps.begin(), exploratory}, /*is_folded=*/false);
    AddGapList("In runs that failed and recorded no finding:", {exploratory, facts_.gaps.end()},
               /*is_folded=*/false);
  }

  void AddOtherAttempts() {
    if (facts_.overcome.empty() && facts_.failed_runs.empty()) return;
    OpenSection("Other attempts", Role::kGap);
    AddGapList("These calls were stopped at first. Each later succeeded, or is listed as a change.",
               facts_.overcome,
               /*is_folded=*/true);
    AddGapList("These runs failed, and no finding rests on them.", facts_.failed_runs,
               /*is_folded=*/true);
  }

  std::vector<Line> SourceCells(const Finding& finding) const {
    const AuditRecord& record = finding.record;
    std::vector<Line> cells = {{Text(record.Text("server"))},
                               {Text(record.Text("tool"))},
                               {Code(record.Text("argsHash"))}};
    if (!facts_.gather) {
      const std::string data = record.Text("dataSha256");
      cells = {{Code(record.run())},
               {Code(record.script_sha256())},
               {data.empty() ? Words("none") : Code(data)}};
    }
    cells.insert(cells.end(), {Line{Text(record.at())}, Line{Words(absl::StrCat(record.seq()))}});
    return cells;
  }

  void AddProvenance() {
    OpenSection("Provenance", Role::kSource);
    Add(Role::kText,
        markup_.Aside({Code("sandyctl report verify"),
                       Words(" checks this report against the receipts that its host signed. The "
                             "title is the author's, as is any section that says so.")}));
    if (facts_.rebuilt_runs > 0) {
      Say(absl::StrCat("For ", Counted(facts_.rebuilt_runs, "run"),
                       ", the receipt was made afterwards from the audit log, which may have lost "
                       "records by then."));
    }
    if (facts_.findings.empty()) return;
    Open(Group::kFolded, facts_.findings.size());
    Open(Group::kSources);
    Add(Role::kSource, facts_.gather ? markup_.Columns({"Ref", "Server", "Tool", "Args (sha256)",
                                                        "At", "Audit seq"})
                                     : markup_.Columns({"Ref", "Run", "Script (sha256)",
                                                        "Data (sha256)", "At", "Audit seq"}));
    for (const Finding& finding : facts_.findings) {
      Add(Role::kSource, markup_.Row(finding.ref, SourceCells(finding)), finding.ref);
    }
    Close(Group::kSources);
    Close(Group::kFolded);
  }

  const Facts& facts_;
  const Texts& texts_;
  const Authored& authored_;
  const bool summary_cites_ = absl::StrContains(authored_.summary, kFindingAnchor);
  const bool is_html_;
  const Markup& markup_;
  Boxes boxes_;
  std::vector<Part> parts_;
  Role section_ = Role::kText;
  const Finding* first_of_origin_ = nullptr;
};

}  // namespace

absl::StatusOr<std::vector<Part>> ComposePage(const PageSources& sources, const Authored& authored,
                                              const std::string& id, Format format) {
  return Composer(sources, authored, format).Compose(id);
}

}  // namespace sandy::report
