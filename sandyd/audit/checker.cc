#include "sandyd/audit/checker.h"

#include <absl/strings/str_cat.h>

#include "lib/base/log.h"
#include "proto/damage.h"

namespace sandy::audit {

absl::StatusOr<Verdict> Checker::Check(const KeptHeads& kept_heads, const Abandoned& abandoned) {
  ASSIGN_OR_RETURN(Verdict verdict, Verify(log_, kept_heads, abandoned));
  if (Record(verdict)) {
    ASSIGN_OR_RETURN(verdict, Verify(log_, kept_heads, abandoned));
  }
  const size_t count = verdict.breaks.size();
  const absl::MutexLock lock(&mutex_);
  problem_ =
      count == 0
          ? ""
          : absl::StrCat(
                kAuditBreakProblem, " ", verdict.breaks.front().Describe(),
                count > 1 ? absl::StrCat(", and in ", count - 1, " more place(s)") : "", "; it is ",
                LivePath(folder_), " and the folder audit beside it. Keep the ",
                "files as they are, and find the cause; `sandyctl audit verify` lists each break");
  return verdict;
}

std::string Checker::problem() const {
  const absl::MutexLock lock(&mutex_);
  return problem_;
}

bool Checker::Record(const Verdict& verdict) {
  const absl::MutexLock lock(&mutex_);
  const bool is_first = !std::exchange(has_checked_, true);
  bool has_added = false;
  for (const Break& found : verdict.breaks) {
    const uint64_t after = found.after.seq;
    if (logged_.insert(after).second) {
      LogAs(Severity::kError,
            absl::StrCat(kAuditBreakProblem, " after seq ", after, ": ", found.why));
    }
    if (is_first && found.before <= opened_at_seq_ + 1) found_at_start_.insert(after);
    if (found.is_recorded) continue;
    if (!recorded_.contains(after)) {
      // Vouch only for breaks found at start-up. Anyone who could edit the files while sandyd was
      // down could have forged a whole new chain, so vouching for those hides nothing more.
      // Vouching for a later break could hide tampering.
      const bool vouches = found.may_be_fault && found_at_start_.contains(after);
      const Fields fields = {{"after", static_cast<int64_t>(after)},
                             {"before", static_cast<int64_t>(found.before)},
                             {"reason", found.why},
                             {"lastHash", vouches ? found.after.hash : ""}};
      const absl::Status written = log_.Append(kBreakType, DaemonSubject(), fields).status();
      LogIfError(written, "record a break");
      if (!written.ok()) continue;
      recorded_.insert(after);
    }
    has_added = true;
  }
  if (has_added) LogIfError(log_.Sync(), "record a break");
  return has_added;
}

}  // namespace sandy::audit
