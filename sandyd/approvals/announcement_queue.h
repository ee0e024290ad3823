#pragma once

#include <list>
#include <optional>
#include <vector>

#include <absl/time/time.h>

#include "sandy/v1/approval.pb.h"

namespace sandy {

// Holds new requests for a moment, so that those of one run are announced together. Not
// thread-safe.
class AnnouncementQueue {
 public:
  // All of one run and one grant, in the order in which they were asked for. Never empty.
  using Batch = std::vector<v1::Approval>;

  static constexpr size_t kMaxBatches = 256;
  static constexpr size_t kMaxInBatch = 20;
  // A batch is due when its run has asked for nothing more for the first of these, or at the latest
  // after the second.
  static constexpr absl::Duration kQuietTime = absl::Seconds(2);
  static constexpr absl::Duration kLongestDelay = absl::Seconds(10);

  // False if the queue is full.
  bool Add(const v1::Approval& approval, absl::Time now);
  // The oldest batch that is due.
  std::optional<Batch> TakeDue(absl::Time now);

  bool empty() const { return entries_.empty(); }

 private:
  struct Entry {
    Batch batch;
    absl::Time first_added;
    absl::Time last_added;
  };
  std::list<Entry> entries_;
};

}  // namespace sandy
