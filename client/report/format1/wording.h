// The fixed words of a report, by which the verifier knows its parts.
#pragma once

#include <array>

#include "client/report/format1/document.h"
#include "client/report/format1/expected_report.h"

namespace sandy::report::format1 {

// In their order.
enum class Section { kHead, kSummary, kHypotheses, kFindings, kGaps, kNotes, kProvenance };
inline constexpr std::array<absl::string_view, 7> kSectionNames = {
    "", "Summary", "Hypotheses", "Findings", "Gaps", "Notes", "Provenance"};

// Labels under the title.
inline constexpr absl::string_view kGeneratedLabel = "Generated:";
inline constexpr absl::string_view kReportLabel = "Report:";
inline constexpr absl::string_view kSessionLabel = "Audit session:";

Line SessionLine(absl::string_view session, uint64_t through);

// The disclaimer that opens a section which no audit record backs. Empty for other sections.
Line Disclaimer(Section section);

Line NoDataLine();
Line NoSourcesLine();
Line DataChangedLine();

// A gap is `before`, the first line of its detail, and `after`. Further lines come below.
struct GapFrame {
  Line before;
  Line after;
};
GapFrame FrameOf(const Gap& gap, ExpectedReport::Kind kind);

}  // namespace sandy::report::format1
