#include "sandyd/approvals/announcement_queue.h"

#include <algorithm>

namespace sandy {

bool AnnouncementQueue::Add(const v1::Approval& approval, absl::Time now) {
  auto entry = std::ranges::find_if(entries_, [&approval](const Entry& other) {
    const v1::Approval& first = other.batch.front();
    return first.run() == approval.run() && first.grant() == approval.grant() &&
           other.batch.size() < kMaxInBatch;
  });
  if (entry == entries_.end()) {
    if (entries_.size() >= kMaxBatches) return false;
    entry = entries_.insert(entries_.end(), {.first_added = now});
  }
  entry->batch.push_back(approval);
  entry->last_added = now;
  return true;
}

std::optional<AnnouncementQueue::Batch> AnnouncementQueue::TakeDue(absl::Time now) {
  const auto due = std::ranges::find_if(entries_, [now](const Entry& entry) {
    // The absolute value, in case the clock has been set back.
    return absl::AbsDuration(now - entry.last_added) >= kQuietTime ||
           now - entry.first_added >= kLongestDelay;
  });
  if (due == entries_.end()) return std::nullopt;
  Batch batch = std::move(due->batch);
  entries_.erase(due);
  return batch;
}

}  // namespace sandy
