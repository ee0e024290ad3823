#include "client/approvals/waiting.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::approvals {
namespace {

constexpr absl::Duration kLongestCall = absl::Minutes(10);
constexpr absl::Duration kLongestRestart = absl::Minutes(1);
constexpr absl::Duration kReconnectPause = absl::Milliseconds(250);

}  // namespace

absl::Status Follow(const client::Daemon& daemon, v1::ListApprovalsRequest request,
                    absl::Duration wait, const std::stop_token& stop,
                    const std::function<bool(const List&)>& is_enough) {
  const absl::Time deadline = After(wait);
  ASSIGN_OR_RETURN(v1::ApprovalList list, daemon.ListApprovals(request, stop));
  if (is_enough(list.approvals())) return absl::OkStatus();
  absl::Time give_up = absl::InfiniteFuture();
  while (absl::Now() < deadline && !stop.stop_requested()) {
    request.set_known_version(list.version());
    request.set_wait_ms(absl::ToInt64Milliseconds(
        std::clamp(deadline - absl::Now(), absl::Milliseconds(1), kLongestCall)));
    absl::StatusOr<v1::ApprovalList> next = daemon.ListApprovals(request, stop);
    if (stop.stop_requested()) break;
    give_up = next.ok() ? absl::InfiniteFuture() : std::min(give_up, After(kLongestRestart));
    if (!next.ok() && (!absl::IsUnavailable(next.status()) || absl::Now() >= give_up)) {
      return next.status();
    }
    if (next.ok() && next->version() != list.version()) {
      list = *std::move(next);
      if (is_enough(list.approvals())) break;
    } else {
      SleepUntil(std::min(deadline, After(kReconnectPause)), stop);
    }
  }
  return absl::OkStatus();
}

bool IsDecided(const List& approvals) {
  return std::ranges::any_of(approvals, IsRefused) ||
         std::ranges::count(approvals, v1::Approval::PENDING, &v1::Approval::state) == 0;
}

absl::StatusOr<List> AwaitDecision(const client::Daemon& daemon,
                                   const std::vector<std::string>& ids, absl::Duration wait,
                                   const std::stop_token& stop) {
  if (ids.empty()) return absl::InvalidArgumentError("name at least one approval by its id");
  v1::ListApprovalsRequest request;
  for (const std::string& id : ids) request.add_ids(ToValidUtf8(id));
  List latest;
  RETURN_IF_ERROR(Follow(daemon, request, wait, stop, [&latest](const List& approvals) {
    latest = approvals;
    return IsDecided(approvals);
  }));
  return latest;
}

}  // namespace sandy::approvals
