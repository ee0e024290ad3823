#include "sandyd/runs/queue.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <future>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/file.h"
#include "lib/base/time.h"
#include "sandyd/runs/result.h"
#include "tests/support/scratch.h"
#include "tests/unit/sandyd/policies.h"

namespace sandy::queue_test {
namespace {

using Code = absl::StatusCode;
using RunPtr = std::shared_ptr<sandy::Run>;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::optional<int64_t> kNoSession;
constexpr const char* kStarted = "started";

// Under this grant a run never waits, so AwaitTurn gives the queue's decision at once.
std::string ImpatientGrant(uid_t uid, absl::string_view limits = "") {
  return GrantText(uid, absl::StrCat("limits { wait_seconds: 0 ", limits, " }"));
}

v1::RunResult Killed() { return MakeResult(v1::RunResult::KILLED, "killed"); }

bool AwaitStop(const RunPtr& run) {
  return WaitFor(run->wake_fd(), POLLIN, After(absl::Minutes(1))).ok() && run->stop_reason();
}

class RunQueueTest : public testing::Test {
 protected:
  void Load(const std::string& text) { policy_.Set(PolicyFrom(text)); }

  absl::StatusOr<RunPtr> TryJoin(uid_t uid, std::optional<int64_t> session = kNoSession) {
    const audit::Subject subject = {.uid = uid, .run = absl::StrCat("run-", ++runs_)};
    auto run = std::make_shared<sandy::Run>(session, subject, v1::Run(), std::set<std::string>(),
                                            UniqueFd(), UniqueFd(eventfd(0, EFD_CLOEXEC)), disk_);
    const policy::Caller caller = CallerWith(uid);
    const policy::GrantSnapshot snapshot = {caller, *policy_.Get()->GrantFor(caller)};
    RETURN_IF_ERROR(queue_.Join(run, std::make_shared<policy::GrantTracker>(policy_, snapshot)));
    return run;
  }

  RunPtr Join(uid_t uid, std::optional<int64_t> session = kNoSession) {
    return TryJoin(uid, session).value();
  }

  // Gives kStarted, or why the run did not start. Such a run leaves, as it does in the daemon.
  std::string Turn(const RunPtr& run) {
    queue_.AwaitTurn(*run);
    if (!run->stop_reason()) return kStarted;
    queue_.Leave(*run);
    return run->stop_reason()->detail();
  }

  std::future<std::string> TurnInBackground(const RunPtr& run) {
    return std::async(std::launch::async, [this, run] { return Turn(run); });
  }

  RunPtr Start(uid_t uid, std::optional<int64_t> session = kNoSession) {
    RunPtr run = Join(uid, session);
    EXPECT_EQ(Turn(run), kStarted);
    return run;
  }

  Scratch folder_;
  UniqueFd state_ = Open(folder_.path(), O_RDONLY | O_DIRECTORY).value();
  policy::LivePolicy policy_{PolicyFrom(GrantText(kAlice) + GrantText(kBob))};
  DiskReserve disk_{state_.get(), policy_};
  RunQueue queue_{policy_};
  int runs_ = 0;
};

TEST_F(RunQueueTest, ASessionRunsOneAtATimeAndHoldsUpNoOther) {
  Load(ImpatientGrant(kAlice));
  const RunPtr first = Start(kAlice, 1);
  EXPECT_THAT(Turn(Join(kAlice, 1)), HasSubstr("the session is busy"));
  EXPECT_EQ(Turn(Join(kAlice, 2)), kStarted);
  EXPECT_EQ(Turn(Join(kAlice, kNoSession)), kStarted);
  EXPECT_EQ(Turn(Join(kAlice, kNoSession)), kStarted);
  queue_.Leave(*first);
  EXPECT_EQ(Turn(Join(kAlice, 1)), kStarted);
}

TEST_F(RunQueueTest, ARunDoesNotOvertakeOneOfItsSessionThatHasYetToStart) {
  Load(ImpatientGrant(kAlice));
  const RunPtr earlier = Join(kAlice, 1);
  EXPECT_THAT(Turn(Join(kAlice, 1)), HasSubstr("the session is busy"));
  EXPECT_EQ(Turn(earlier), kStarted);
}

TEST_F(RunQueueTest, ASessionsWaitingRunsStartInOrderOfArrival) {
  std::vector<RunPtr> runs(5);
  for (RunPtr& run : runs) run = Join(kAlice, 1);
  std::vector<std::future<std::string>> turns(runs.size());
  for (size_t i = runs.size(); i-- > 0;) turns[i] = TurnInBackground(runs[i]);
  for (size_t i = 0; i < runs.size(); ++i) {
    EXPECT_EQ(turns[i].get(), kStarted);
    EXPECT_EQ(queue_.load().going, 1U);
    EXPECT_EQ(queue_.load().waiting, runs.size() - i - 1);
    queue_.Leave(*runs[i]);
  }
}

TEST_F(RunQueueTest, ConcurrentRunsLimitsOnlyItsOwnUser) {
  Load(ImpatientGrant(kAlice, "concurrent_runs: 2") + ImpatientGrant(kBob, "concurrent_runs: 2"));
  const RunPtr first = Start(kAlice);
  Start(kAlice);
  EXPECT_THAT(Turn(Join(kAlice)), HasSubstr("concurrent_runs"));
  EXPECT_EQ(Turn(Join(kBob)), kStarted);
  queue_.Leave(*first);
  EXPECT_EQ(Turn(Join(kAlice)), kStarted);
}

TEST_F(RunQueueTest, TheHostsLastQuarterIsForUsersWithNothingGoing) {
  Load(ImpatientGrant(kAlice) + ImpatientGrant(kBob) + ImpatientGrant(kCarol) + "host { runs: 4 }");
  for (int i = 0; i < 3; ++i) Start(kAlice);
  EXPECT_THAT(Turn(Join(kAlice)), HasSubstr("host.runs"));
  const RunPtr bobs = Start(kBob);
  EXPECT_THAT(Turn(Join(kCarol)), HasSubstr("host.runs"));
  queue_.Leave(*bobs);
  EXPECT_EQ(Turn(Join(kCarol)), kStarted);
}

TEST_F(RunQueueTest, AUsersWaitingRunsAreLimited) {
  Load(GrantText(kAlice, "limits { concurrent_runs: 1 waiting_runs: 1 }") + GrantText(kBob));
  Start(kAlice);
  const RunPtr waiting = Join(kAlice);
  EXPECT_EQ(TryJoin(kAlice).status().code(), Code::kResourceExhausted);
  EXPECT_TRUE(TryJoin(kBob).ok());
  queue_.Leave(*waiting);
  EXPECT_TRUE(TryJoin(kAlice).ok());
}

TEST_F(RunQueueTest, OneUserCannotFillTheHostsQueue) {
  Load(GrantText(kAlice) + GrantText(kBob) + GrantText(kCarol) +
       "host { runs: 1 waiting_runs: 3 }");
  for (int i = 0; i < 3; ++i) Join(kAlice);
  EXPECT_EQ(TryJoin(kAlice).status().code(), Code::kResourceExhausted);
  EXPECT_TRUE(TryJoin(kBob).ok());
  EXPECT_EQ(TryJoin(kCarol).status().code(), Code::kResourceExhausted);
}

TEST_F(RunQueueTest, ARunThatWaitsPastWaitSecondsEndsAsBusyAndTakesNoTurn) {
  Load(GrantText(kAlice, "limits { wait_seconds: 1 }"));
  const RunPtr going = Start(kAlice, 1);
  const RunPtr late = Join(kAlice, 1);
  queue_.AwaitTurn(*late);
  EXPECT_EQ(late->stop_reason().value().outcome(), v1::RunResult::BUSY);
  EXPECT_FALSE(going->stop_reason());
  EXPECT_EQ(queue_.load().going, 1U);
}

TEST_F(RunQueueTest, StopEndsARunsWait) {
  const RunPtr going = Start(kAlice, 1);
  const RunPtr waiting = Join(kAlice, 1);
  std::future<std::string> turn = TurnInBackground(waiting);
  queue_.Stop(*waiting, Killed());
  EXPECT_EQ(turn.get(), "killed");
  EXPECT_FALSE(going->stop_reason());
}

TEST_F(RunQueueTest, StopSessionWaitsForItsRunsAndClosesItUntilReopened) {
  const RunPtr going = Start(kAlice, 1);
  const RunPtr other = Start(kAlice, 2);
  std::future<std::string> waiting = TurnInBackground(Join(kAlice, 1));
  std::future<void> stopped = std::async(std::launch::async, [&] {
    EXPECT_EQ(queue_.StopSession(1, Killed(), /*close=*/true), 2U);
    EXPECT_TRUE(queue_.InSession(1).empty());
  });
  EXPECT_TRUE(AwaitStop(going));
  EXPECT_EQ(waiting.get(), "killed");
  queue_.Leave(*going);
  stopped.get();

  EXPECT_FALSE(other->stop_reason());
  EXPECT_EQ(TryJoin(kAlice, 1).status().code(), Code::kNotFound);
  EXPECT_TRUE(TryJoin(kAlice, 2).ok());
  queue_.Reopen(1);
  EXPECT_TRUE(TryJoin(kAlice, 1).ok());
}

TEST_F(RunQueueTest, ASessionThatIsStoppedButNotClosedTakesNewRuns) {
  EXPECT_EQ(queue_.StopSession(1, Killed(), /*close=*/false), 0U);
  EXPECT_TRUE(TryJoin(kAlice, 1).ok());
}

TEST_F(RunQueueTest, StopAllStopsEveryonesRunsAndAdmitsNoMore) {
  const std::vector<RunPtr> runs = {Start(kAlice, 1), Start(kBob)};
  std::future<size_t> stopped =
      std::async(std::launch::async, [&] { return queue_.StopAll(Killed()); });
  for (const RunPtr& run : runs) {
    EXPECT_TRUE(AwaitStop(run));
    queue_.Leave(*run);
  }
  EXPECT_EQ(stopped.get(), 2U);
  EXPECT_EQ(TryJoin(kBob).status().code(), Code::kUnavailable);
}

TEST_F(RunQueueTest, StopDisallowedStopsOnlyTheRunsObjectedToAndCountsEachOnce) {
  const RunPtr alices = Start(kAlice);
  const RunPtr bobs = Start(kBob);
  const auto objection = [](const policy::GrantTracker& tracker) {
    return tracker.start().caller.uid() == kAlice ? std::optional(Killed()) : std::nullopt;
  };
  EXPECT_EQ(queue_.StopDisallowed(objection), 1U);
  EXPECT_EQ(queue_.StopDisallowed(objection), 0U);
  EXPECT_EQ(alices->stop_reason().value().outcome(), v1::RunResult::KILLED);
  EXPECT_FALSE(bobs->stop_reason());
}

TEST_F(RunQueueTest, AUserFindsOnlyTheirOwnRuns) {
  const RunPtr run = Join(kAlice, 1);
  EXPECT_EQ(queue_.Find(kAlice, run->id()), run);
  EXPECT_EQ(queue_.Find(std::nullopt, run->id()), run);
  EXPECT_EQ(queue_.Find(kBob, run->id()), nullptr);
  EXPECT_EQ(queue_.Views(kAlice).size(), 1U);
  EXPECT_EQ(queue_.Views(kBob).size(), 0U);
  EXPECT_THAT(queue_.InSession(1), ElementsAre(run));
}

}  // namespace
}  // namespace sandy::queue_test
