#include "client/report/format1/wording.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

namespace sandy::report::format1 {

Line SessionLine(absl::string_view session, uint64_t through) {
  return {Strong(kSessionLabel), Words(" "), Code(session),
          Words(absl::StrCat(" (up to seq ", through, ")"))};
}

Line Disclaimer(Section section) {
  switch (section) {
    case Section::kSummary:
      return {Strong("Not a claim."),
              Words(" This is model prose, or the requester's. It has no source, and is not "
                    "checked.")};
    case Section::kHypotheses:
      return {Words("Statements and their status are the agent's own words, and are not checked.")};
    case Section::kNotes:
      return {
          Words("The session's files, as they were when this report was made. The audit log "
                "does not back these notes.")};
    default:
      return {};
  }
}

Line NoDataLine() {
  return {Strong("No data could be retrieved."), Words(" Nothing was made up in its place.")};
}

Line NoSourcesLine() { return {Words("There are no claims, and so no sources.")}; }

Line DataChangedLine() {
  return {Strong("Data file changed."),
          Words(" It has been altered or removed since this entry was recorded.")};
}

GapFrame FrameOf(const Gap& gap, ExpectedReport::Kind kind) {
  const std::string times = gap.count > 1 ? absl::StrCat(gap.count, " times, first at ") : "";
  return {{Code(gap.Action()), Words(kind == ExpectedReport::Kind::kGather ? " (task " : " (run "),
           Code(gap.task), Words(") — "), Strong(absl::StrReplaceAll(gap.reason, {{"-", " "}})),
           Words(": ")},
          {Words(absl::StrCat(" (", times, "audit seq ", gap.record.seq(), ")"))}};
}

}  // namespace sandy::report::format1
