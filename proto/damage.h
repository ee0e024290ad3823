// The wording of AuditVerdict.breaks and DaemonStatus.state_problems that clients rely on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

namespace sandy {

// Records may be lost or altered anywhere after the seq `after` and before the seq `before`.
inline std::string DescribeBreak(uint64_t after, uint64_t before, absl::string_view why) {
  return absl::StrCat("between seq ", after, " and ", before, " (", why, ")");
}

// Whether the break that `text` describes overlaps the records from `first` to `last`. Text that is
// not in DescribeBreak's format is assumed to overlap them.
inline bool BreakTouches(absl::string_view text, uint64_t first, uint64_t last) {
  const std::vector<absl::string_view> words = absl::StrSplit(text, absl::MaxSplits(' ', 5));
  uint64_t after = 0;
  uint64_t before = 0;
  const bool is_read = words.size() == 6 && absl::SimpleAtoi(words[2], &after) &&
                       absl::SimpleAtoi(words[4], &before);
  return !is_read || (after < last && before > first);
}

inline constexpr const char* kAuditBreakProblem = "the audit log is broken";

// A break in the audit log is permanent, and does not block new work. Any other problem needs a
// repair.
inline bool NeedsRepair(const std::string& state_problem) {
  return !absl::StartsWith(state_problem, kAuditBreakProblem);
}

}  // namespace sandy
