#include "sandyd/audit/verify.h"

#include <algorithm>
#include <optional>
#include <set>

#include <absl/strings/str_cat.h>

#include "proto/damage.h"

namespace sandy::audit {
namespace {

// Past this many, the last break is extended to cover the rest.
constexpr size_t kMaxBreaks = 1000;

class Verifier {
 public:
  Verifier(Head written, const KeptHeads& kept_heads)
      : written_(std::move(written)), kept_heads_(kept_heads) {}

  void Add(absl::string_view line) {
    const absl::StatusOr<Envelope> record = ReadIntact(line);
    if (!record.ok()) {
      if (damage_.empty()) damage_ = Message(record.status());
      return;
    }
    if (verdict_.intact++ == 0 && record->seq > 1 && damage_.empty()) StartLate(*record);
    CheckLink(*record);
    verdict_.verified = {record->seq, std::string(record->hash)};
    highest_seq_ = std::max(highest_seq_, record->seq);
    CheckKeptHeads();
    if (record->type == kBreakType) NoteRecorded(*record);
    if (record->type == kExpiryType && record->Text("lastHash") == unexplained_start_) {
      unexplained_start_.reset();
    }
  }

  Verdict Finish() && {
    CheckEnd();
    MatchRecorded();
    // Report a missing head before any break, since a break could be a rewrite disguised as a power
    // cut.
    if (verdict_.problem.empty()) verdict_.problem = FindMissingHead();
    if (verdict_.problem.empty() && !verdict_.breaks.empty()) {
      verdict_.problem = verdict_.breaks.front().why;
    }
    return std::move(verdict_);
  }

 private:
  // What an audit_break record says.
  struct Recorded {
    uint64_t before;
    std::string why;
    std::string last_hash;
    size_t breaks_passed;  // How many breaks precede this record in the log.
  };

  // The log may start after seq 1, provided that a later record says that sandyd expired the
  // earlier ones.
  void StartLate(const Envelope& first) {
    verdict_.verified = {first.seq - 1, std::string(first.prev)};
    verdict_.expired = verdict_.verified.seq;
    unexplained_start_ = verdict_.verified.hash;
    // An attacker who rewrites the log could claim that every kept head has expired.
    if (!kept_heads_.empty() && kept_heads_.rbegin()->first < verdict_.expired) {
      verdict_.problem = absl::StrCat(
          "none of the heads can be checked, as the log starts after them, at seq ", first.seq);
    }
    CheckKeptHeads();
  }

  void CheckLink(const Envelope& record) {
    const Head& last = verdict_.verified;
    const bool is_next = record.seq == last.seq + 1;
    const bool chains = is_next && record.prev == last.hash;
    if (chains && damage_.empty()) return;
    std::string why = std::exchange(damage_, "");
    if (why.empty()) {
      why = is_next ? "it does not chain to the record before it, so one was replaced"
                    : absl::StrCat("records are missing or out of order: expected seq ",
                                   last.seq + 1, " and found ", record.seq);
    }
    AddBreak(record.seq, AtNextLine(why), /*may_be_fault=*/chains || record.seq > last.seq + 1);
  }

  void CheckEnd() {
    const Head& last = verdict_.verified;
    if (damage_.empty() && last.seq == written_.seq && last.hash == written_.hash) return;
    const bool is_short = last.seq < written_.seq;
    const std::string why = !damage_.empty() ? AtNextLine(damage_)
                            : is_short       ? CutShort(written_.seq)
                                       : "the chain is whole, but is not the one that sandyd wrote";
    AddBreak(written_.seq + 1, why, /*may_be_fault=*/is_short || last.hash == written_.hash);
  }

  void AddBreak(uint64_t resumes_at, std::string why, bool may_be_fault) {
    // An out-of-order record also casts doubt on its own seq, so the break extends past the highest
    // seq seen.
    const uint64_t before = std::max(resumes_at, highest_seq_ + 1);
    std::vector<Break>& breaks = verdict_.breaks;
    if (breaks.size() < kMaxBreaks) {
      breaks.push_back({verdict_.verified, before, std::move(why), may_be_fault});
    } else {
      breaks.back().before = before;
      breaks.back().may_be_fault = false;
    }
  }

  void NoteRecorded(const Envelope& record) {
    if (recorded_.size() > 2 * kMaxBreaks) return;
    recorded_.try_emplace(record.Number("after"),
                          Recorded{record.Number("before"), std::string(record.Text("reason")),
                                   std::string(record.Text("lastHash")), verdict_.breaks.size()});
  }

  void MatchRecorded() {
    std::vector<Break>& breaks = verdict_.breaks;
    for (size_t i = 0; i < breaks.size(); ++i) {
      const auto found = recorded_.find(breaks[i].after.seq);
      const bool is_vouched = found != recorded_.end() && found->second.breaks_passed > i &&
                              found->second.last_hash == breaks[i].after.hash;
      breaks[i].doubts_all_before = !is_vouched || !breaks[i].may_be_fault;
    }
    if (unexplained_start_) {
      const uint64_t first = std::exchange(verdict_.expired, 0) + 1;
      breaks.push_back({{},
                        first,
                        absl::StrCat("line 1: records are missing: the log starts at seq ", first,
                                     ", and sandyd did not remove those before it")});
    }
    for (Break& found : breaks) found.is_recorded = recorded_.contains(found.after.seq);
    for (const Break& found : breaks) recorded_.erase(found.after.seq);
    for (const auto& [after, told] : recorded_) {
      breaks.push_back({.after = {after},
                        .before = told.before,
                        .why = "as was found earlier, " + told.why,
                        .is_recorded = true});
    }
  }

  void CheckKeptHeads() {
    const Head& head = verdict_.verified;
    const auto [first, end] = kept_heads_.equal_range(head.seq);
    if (first != end) heads_found_.insert(head.seq);
    if (!verdict_.problem.empty() ||
        std::all_of(first, end, [&](const auto& kept) { return kept.second == head.hash; })) {
      return;
    }
    verdict_.problem = absl::StrCat("line ", head.seq, ": it does not match a head that was kept, ",
                                    "so the log was cut or rewritten at or before it");
  }

  // Returns an empty string if every unexpired kept head belongs to an intact record.
  std::string FindMissingHead() const {
    if (kept_heads_.empty()) return "";
    const uint64_t last = kept_heads_.rbegin()->first;
    if (verdict_.verified.seq < last) return CutShort(last);
    for (const auto& [seq, hash] : kept_heads_) {
      if (seq <= verdict_.expired || heads_found_.contains(seq)) continue;
      return absl::StrCat("line ", seq, ": a head was kept for it, so it had reached the disk, ",
                          "and it has since been damaged or removed");
    }
    return "";
  }

  std::string AtNextLine(absl::string_view why) const {
    return absl::StrCat("line ", verdict_.verified.seq + 1, ": ", why);
  }

  std::string CutShort(uint64_t reached) const {
    return absl::StrCat("the log was cut short: it ends at seq ", verdict_.verified.seq,
                        ", and sandyd wrote up to ", reached);
  }

  const Head written_;
  const KeptHeads& kept_heads_;
  Verdict verdict_;
  uint64_t highest_seq_ = 0;
  std::set<uint64_t> heads_found_;
  std::string damage_;  // What is wrong with the first line since the last intact record.
  std::optional<std::string> unexplained_start_;
  std::map<uint64_t, Recorded> recorded_;  // By the seq that each break comes after.
};

}  // namespace

std::string Break::Describe() const {
  if (!doubts_all_before || after.seq == 0) return DescribeBreak(after.seq, before, why);
  return DescribeBreak(0, before, why + "; nothing vouches for the records before it");
}

absl::StatusOr<Verdict> Verify(const Log& log, const KeptHeads& kept_heads,
                               const Abandoned& abandoned) {
  constexpr int kMaxPasses = 5;
  const auto expiries = [&log] { return log.tally().records[kExpiryType]; };
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    const auto before = expiries();
    ASSIGN_OR_RETURN(const Snapshot snapshot, log.Read());
    Verifier verifier(snapshot.head(), kept_heads);
    const LineVisitor add = [&verifier](absl::string_view line) {
      verifier.Add(line);
      return true;
    };
    RETURN_IF_ERROR(ReadEveryLine(snapshot, add, abandoned));
    Verdict verdict = std::move(verifier).Finish();
    // A file that expired during the read looks lost, as the snapshot has no record of its removal.
    if (verdict.problem.empty() || expiries() == before) return verdict;
  }
  return absl::AbortedError("old files of the audit log are being removed; try again in a minute");
}

}  // namespace sandy::audit
