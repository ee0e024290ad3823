#include "sandyd/audit/query.h"

#include <algorithm>

#include "lib/base/time.h"
#include "sandyd/audit/chain.h"
#include "sandyd/audit/envelope.h"

namespace sandy::audit {
namespace {

constexpr size_t kDamagedBytesShown = 4096;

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

Wanted WantedBy(const Filter& filter) {
  if (!filter.uses_index) return {.since = filter.since};
  return {filter.since, Escape(filter.run.empty() ? filter.session : filter.run)};
}

LineVisitor Matching(Filter filter, const LineVisitor& visit) {
  for (std::string* text : {&filter.session, &filter.run, &filter.type, &filter.outcome}) {
    *text = Escape(*text);
  }
  // A damaged line has no owner or fields to match, so it is shown only when none of them is
  // filtered on.
  const bool wants_all = !filter.uid && filter.session.empty() && filter.run.empty() &&
                         filter.type.empty() && filter.outcome.empty();
  return [filter, wants_all, since = Bound(filter.since), until = Bound(filter.until),
          &visit](absl::string_view line) {
    const std::optional<Envelope> record = Envelope::Read(line);
    if (!record) return !wants_all || visit(line.substr(0, kDamagedBytesShown));
    const bool matches = (!filter.uid || record->uid == *filter.uid) &&
                         (filter.session.empty() || record->session == filter.session) &&
                         (filter.run.empty() || record->run == filter.run) &&
                         (filter.type.empty() || record->type == filter.type) &&
                         record->at >= since && record->at < until &&
                         (filter.outcome.empty() || record->Outcome() == filter.outcome);
    return !matches || visit(line);
  };
}

}  // namespace

absl::Status Scan(const Snapshot& log, Position from, const Filter& filter,
                  const LineVisitor& visit, const Abandoned& abandoned) {
  const auto read = [&](const LineVisitor& each) {
    return log.Forward(from, WantedBy(filter), each);
  };
  return UnlessAbandoned(read, Matching(filter, visit), abandoned);
}

absl::StatusOr<Position> FindNewest(const Snapshot& log, const Filter& filter, uint64_t count,
                                    const Abandoned& abandoned) {
  Position line_start;
  Position oldest = log.end();
  const LineVisitor note = [&](absl::string_view) {
    oldest = line_start;
    return --count > 0;
  };
  const auto read = [&](const LineVisitor& each) {
    return log.Backward(WantedBy(filter), each, line_start);
  };
  if (count > 0) RETURN_IF_ERROR(UnlessAbandoned(read, Matching(filter, note), abandoned));
  return oldest;
}

absl::Status ReadEveryLine(const Snapshot& log, const LineVisitor& visit,
                           const Abandoned& abandoned) {
  const auto read = [&](const LineVisitor& each) { return log.Forward({}, {}, each); };
  return UnlessAbandoned(read, visit, abandoned);
}

}  // namespace sandy::audit
