#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/text.h"
#include "sandyd/audit/write_quota.h"
#include "sandyd/mcp_servers/call_limiter.h"
#include "sandyd/mcp_servers/tool_call.h"

namespace sandy::servers_test {
namespace {

using std::string_literals::operator""s;

// Gives up in place of waiting.
KeepWaiting Once() {
  return [asked = false]() mutable { return !std::exchange(asked, true); };
}

TEST(MinuteWindow, NoMinuteHoldsMoreThanTheLimit) {
  constexpr size_t kLimit = 20;
  std::mt19937 random(3);
  MinuteWindow window;
  std::vector<absl::Time> sent;
  for (absl::Time now = absl::UnixEpoch(); sent.size() < 2000;) {
    now = std::max(now + absl::Milliseconds(random() % 4000), window.NextAllowed(kLimit));
    window.Add(sent.emplace_back(now));
  }
  absl::Duration shortest = absl::InfiniteDuration();
  for (size_t i = kLimit; i < sent.size(); ++i) {
    shortest = std::min(shortest, sent[i] - sent[i - kLimit]);
  }
  EXPECT_EQ(shortest, absl::Minutes(1));
}

TEST(CallLimiter, CallsEnterInOrderUpToTheLimit) {
  const auto gate = std::make_shared<CallLimiter>();
  std::optional<CallLimiter::Turn> first(gate);
  CallLimiter::Turn second(gate);
  CallLimiter::Turn third(gate);
  EXPECT_FALSE(second.Enter(2, Once()).ok()) << "ahead of its turn";
  EXPECT_TRUE(first->Enter(2, Once()).ok());
  EXPECT_TRUE(second.Enter(2, Once()).ok());
  EXPECT_FALSE(third.Enter(2, Once()).ok());
  first.reset();
  EXPECT_TRUE(third.Enter(2, Once()).ok());
}

TEST(CallLimiter, ACallThatEntersAloneStaysAlone) {
  const auto gate = std::make_shared<CallLimiter>();
  std::optional<CallLimiter::Turn> alone(gate);
  CallLimiter::Turn other(gate);
  EXPECT_TRUE(alone->Enter(1, Once()).ok());
  EXPECT_FALSE(other.Enter(8, Once()).ok());
  alone.reset();
  EXPECT_TRUE(other.Enter(8, Once()).ok());
}

TEST(CallLimiter, TheRateOutlastsTheCallsThatUsedIt) {
  const auto gate = std::make_shared<CallLimiter>();
  EXPECT_TRUE(gate->IsSpent());
  for (const bool allowed : {true, true, false}) {
    EXPECT_EQ(CallLimiter::Turn(gate).Pace(2, Once()).ok(), allowed);
  }
  EXPECT_FALSE(gate->IsSpent());
}

TEST(WriteQuota, ComesBackOverAnHourAndIsEachUsersOwn) {
  audit::WriteQuota allowance(600);
  const absl::Time now = absl::UnixEpoch() + absl::Hours(1);
  EXPECT_TRUE(allowance.Spend(1, 600, now));
  EXPECT_FALSE(allowance.Spend(1, 1, now));
  EXPECT_TRUE(allowance.Spend(2, 600, now));
  EXPECT_FALSE(allowance.Spend(1, 101, now + absl::Minutes(10)));
  EXPECT_TRUE(allowance.Spend(1, 100, now + absl::Minutes(10)));
  EXPECT_FALSE(allowance.Spend(1, 601, now + absl::Hours(9)));
}

TEST(SplitBlocks, DropsBlankBlocksAndMergesThosePastTheLimit) {
  EXPECT_THAT(SplitBlocks(" a\r\nb \0 \n\0c"s, 100).value(), testing::ElementsAre("a\nb", "c"));
  std::string many;
  for (int i = 1; i <= 102; ++i) many += std::to_string(i) + '\0';
  const std::vector<std::string> blocks = SplitBlocks(many, 1000).value();
  EXPECT_EQ(blocks.size(), 100U);
  EXPECT_EQ(blocks.back(), "100\n101\n102");
}

TEST(SplitBlocks, TheLimitCountsEscapedText) {
  EXPECT_TRUE(SplitBlocks("12345678", 8).ok());
  EXPECT_TRUE(absl::IsOutOfRange(SplitBlocks("123456789", 8).status()));
  EXPECT_TRUE(absl::IsOutOfRange(SplitBlocks("\x1b\x1b\x1b", 8).status()));
}

// A claim's hash is of this text, so whoever verifies it must arrive at the same bytes.
TEST(Displayable, IsSafeAndStableForAnyBytes) {
  const std::vector<std::string> pieces = {"a",    " ",    "\r",       "\n",           "\t", "\x1b",
                                           "\xff", "\xe2", "\xc2\x9b", "\xe2\x80\xae", "\\", "é"};
  std::mt19937 random(11);
  for (int round = 0; round < 20'000; ++round) {
    std::string bytes;
    for (size_t i = random() % 8; i > 0; --i) bytes += pieces[random() % pieces.size()];
    const std::string text = Displayable(bytes);
    ASSERT_EQ(Displayable(text), text);
    ASSERT_EQ(ToValidUtf8(text), text);
    for (const char* unsafe : {"\r", "\x1b", "\xc2\x9b", "\xe2\x80\xae"}) {
      ASSERT_EQ(text.find(unsafe), std::string::npos) << text;
    }
  }
}

}  // namespace
}  // namespace sandy::servers_test
