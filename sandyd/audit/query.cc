#include "sandyd/audit/query.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "lib/base/time.h"
#include "sandyd/audit/chain.h"
#include "sandyd/audit/envelope.h"

namespace sandy::audit {
namespace {

using Reading = std::function<absl::Status(const LineVisitor&)>;

absl::Status UnlessAbandoned(const Reading& read, const LineVisitor& visit,
                             const Abandoned& abandoned) {
  uint64_t count = 0;
  bool left = false;
  RETURN_IF_ERROR(read([&](absl::string_view line) {
    left = ++count % 1024 == 0 && abandoned && abandoned();
    return !left && visit(line);
  }));
  return left ? absl::CancelledError("the caller left") : absl::OkStatus();
}

// Timestamps of four-digit years sort as text.
std::string Bound(absl::Time time) {
  return FormatTimestamp(std::clamp(time, absl::UnixEpoch(), absl::FromUnixSeconds(253402300799)));
}

LineVisitor Matching(Filter filter, const LineVisitor& visit) {
  for (std::string* text : {&filter.session, &filter.run, &filter.type, &filter.outcome}) {
    *text = Escape(*text);
  }
  // A damaged line has no owner or fields to choose it by. It is not hidden from one who lists all.
  const bool wants_all = !filter.uid && filter.session.empty() && filter.run.empty() &&
                         filter.type.empty() && filter.outcome.empty();
  return [filter, wants_all, since = Bound(filter.since), until = Bound(filter.until),
          &visit](absl::string_view line) {
    const std::optional<Envelope> record = Envelope::Read(line);
    if (!record) return !wants_all || visit(line);
    const bool matches = (!filter.uid || record->uid == *filter.uid) &&
                         (filter.session.empty() || record->session == filter.session) &&
                         (filter.run.empty() || record->run == filter.run) &&
                         (filter.type.empty() || record->type == filter.type) &&
                         record->at >= since && record->at < until &&
                         (filter.outcome.empty() || record->Outcome() == filter.outcome);
    return !matches || visit(line);
  };
}

class Verifier {
 public:
  Verifier(Head written, const std::multimap<uint64_t, std::string>& kept_heads)
      : written_(std::move(written)), kept_heads_(kept_heads) {}

  bool Add(absl::string_view line) {
    const std::optional<Envelope> record = Envelope::Read(line);
    // A log may start late, if a record further on says that sandyd removed what came before.
    if (verdict_.verified.seq == 0 && record && record->seq > 1) {
      verdict_.verified = {record->seq - 1, std::string(record->prev)};
      verdict_.expired = verdict_.verified.seq;
      unexplained_start_ = verdict_.verified.hash;
      verdict_.problem = CheckStart();
      if (!verdict_.problem.empty()) return false;
    }
    const absl::StatusOr<Head> next = Follow(verdict_.verified, line);
    const std::string problem = next.ok() ? Contradiction(*next) : Message(next.status());
    if (!problem.empty()) {
      verdict_.problem = absl::StrCat("line ", verdict_.verified.seq + 1, ": ", problem);
      return false;
    }
    verdict_.verified = *next;
    if (record->type == kExpiryType && record->Text("lastHash") == unexplained_start_) {
      unexplained_start_.reset();
    }
    return true;
  }

  Verdict Finish() && {
    const uint64_t reached =
        std::max(written_.seq, kept_heads_.empty() ? 0 : kept_heads_.rbegin()->first);
    if (verdict_.problem.empty() && unexplained_start_) {
      return {.problem = absl::StrCat("line 1: records are missing: the log starts at seq ",
                                      verdict_.expired + 1,
                                      ", and sandyd did not remove those before it")};
    }
    if (verdict_.problem.empty() && verdict_.verified.seq < reached) {
      verdict_.problem = absl::StrCat("the log was cut short: it ends at seq ",
                                      verdict_.verified.seq, ", and sandyd wrote up to ", reached);
    }
    return std::move(verdict_);
  }

 private:
  // Whoever rewrites a log can also claim that all before some point has expired.
  std::string CheckStart() const {
    if (!kept_heads_.empty() && kept_heads_.rbegin()->first < verdict_.expired) {
      return absl::StrCat("none of the heads can be checked, as the log starts after them, at seq ",
                          verdict_.expired + 1);
    }
    const std::string problem = Contradiction(verdict_.verified);
    return problem.empty() ? "" : absl::StrCat("line ", verdict_.expired, ": ", problem);
  }

  std::string Contradiction(const Head& head) const {
    if (head.seq == written_.seq && head.hash != written_.hash) {
      return "the chain is whole, but is not the one that sandyd wrote";
    }
    const auto [first, end] = kept_heads_.equal_range(head.seq);
    if (std::all_of(first, end, [&](const auto& kept) { return kept.second == head.hash; })) {
      return "";
    }
    return "it does not match a head that was kept, so the log was cut or rewritten at or before "
           "it";
  }

  const Head written_;
  const std::multimap<uint64_t, std::string>& kept_heads_;
  Verdict verdict_;
  std::optional<std::string> unexplained_start_;
};

}  // namespace

absl::Status Scan(const Snapshot& log, Position from, const Filter& filter,
                  const LineVisitor& visit, const Abandoned& abandoned) {
  const auto read = [&](const LineVisitor& each) { return log.Forward(from, filter.since, each); };
  return UnlessAbandoned(read, Matching(filter, visit), abandoned);
}

absl::Status ScanBackward(const Snapshot& log, const Filter& filter, const LineVisitor& visit,
                          const Abandoned& abandoned) {
  const auto read = [&](const LineVisitor& each) { return log.Backward(filter.since, each); };
  return UnlessAbandoned(read, Matching(filter, visit), abandoned);
}

absl::StatusOr<Verdict> Verify(const Log& log,
                               const std::multimap<uint64_t, std::string>& kept_heads,
                               const Abandoned& abandoned) {
  constexpr int kMaxPasses = 3;
  const auto expiries = [&log] { return log.tally().records[kExpiryType]; };
  for (int pass = 1;; ++pass) {
    const auto before = expiries();
    ASSIGN_OR_RETURN(const Snapshot snapshot, log.Read());
    Verifier verifier(snapshot.head(), kept_heads);
    RETURN_IF_ERROR(UnlessAbandoned(
        [&](const LineVisitor& each) { return snapshot.Forward({}, absl::InfinitePast(), each); },
        [&](absl::string_view line) { return verifier.Add(line); }, abandoned));
    Verdict verdict = std::move(verifier).Finish();
    // A file that expired during the read looks lost, as the snapshot has no record of its removal.
    if (verdict.problem.empty() || expiries() == before || pass == kMaxPasses) return verdict;
  }
}

}  // namespace sandy::audit
