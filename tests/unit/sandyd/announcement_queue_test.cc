#include "sandyd/approvals/announcement_queue.h"

#include <absl/strings/str_cat.h>
#include <gtest/gtest.h>

namespace sandy::announcement_queue_test {
namespace {

v1::Approval AskedBy(const std::string& run) {
  v1::Approval approval;
  approval.set_run(run);
  return approval;
}

absl::Time At(int seconds) { return absl::FromUnixSeconds(seconds); }

// The run and the size of the next batch that is due.
std::string Take(AnnouncementQueue& queue, int seconds) {
  const auto batch = queue.TakeDue(At(seconds));
  return batch ? absl::StrCat(batch->front().run(), batch->size()) : "";
}

TEST(AnnouncementQueue, ARunsRequestsGoTogetherOnceItIsQuiet) {
  AnnouncementQueue queue;
  queue.Add(AskedBy("a"), At(0));
  queue.Add(AskedBy("b"), At(0));
  queue.Add(AskedBy("a"), At(1));
  EXPECT_EQ(Take(queue, 1), "");
  EXPECT_EQ(Take(queue, 2), "b1");
  EXPECT_EQ(Take(queue, 2), "");
  EXPECT_EQ(Take(queue, 3), "a2");
  EXPECT_TRUE(queue.empty());
}

TEST(AnnouncementQueue, ARunThatKeepsAskingIsAnnouncedAllTheSame) {
  AnnouncementQueue queue;
  for (int second = 0; second <= 10; ++second) {
    queue.Add(AskedBy("a"), At(second));
    EXPECT_EQ(Take(queue, second), second < 10 ? "" : "a11");
  }
}

TEST(AnnouncementQueue, BatchesAndTheQueueAreBounded) {
  AnnouncementQueue queue;
  for (size_t i = 0; i < AnnouncementQueue::kMaxBatches * AnnouncementQueue::kMaxInBatch; ++i) {
    ASSERT_TRUE(queue.Add(AskedBy("a"), At(0)));
  }
  EXPECT_FALSE(queue.Add(AskedBy("a"), At(0)));
  EXPECT_EQ(Take(queue, 2), "a20");
  EXPECT_TRUE(queue.Add(AskedBy("b"), At(2)));
}

}  // namespace
}  // namespace sandy::announcement_queue_test
