#include <filesystem>
#include <numeric>
#include <random>

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "proto/damage.h"
#include "sandyd/audit/chain.h"
#include "sandyd/audit/checker.h"
#include "sandyd/audit/envelope.h"
#include "sandyd/audit/log.h"
#include "sandyd/audit/query.h"
#include "tests/support/scratch.h"

namespace sandy::audit::audit_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Chain, WritesTheDocumentedFormat) {
  const Link link = Extend({}, absl::FromUnixMillis(1500), "request", {7, "ann", "a-b", "r", "s"},
                           {{"path", "/\"\n\x1Bé"}, {"empty", ""}, {"status", 200}});
  const std::string body =
      R"({"seq":1,"at":"1970-01-01T00:00:01.500Z","type":"request","uid":7,"user":"ann",)"
      R"("session":"a-b","run":"r","scriptSha256":"s","data":{"path":"/\"\n\u001b\u00e9",)"
      R"("status":200},"prev":")" +
      std::string(64, '0') + "\"";
  EXPECT_EQ(link.line, body + R"(,"hash":")" + Sha256Hex(body) + "\"}");
}

class LogTest : public testing::Test {
 protected:
  void SetUp() override {
    Reopen();
    for (uid_t uid = 1; uid <= 4; ++uid) ASSERT_EQ(log_->Append("event", {uid, "u"}).value(), uid);
    ASSERT_TRUE(log_->Sync().ok());
    text_ = ReadFile(folder_ / "audit.jsonl", kMiB).value();
    lines_ = absl::StrSplit(text_, '\n', absl::SkipEmpty());
  }

  void Reopen() { log_ = Log::Open(folder_.path()).value(); }

  Verdict Verified(const std::multimap<uint64_t, std::string>& heads = {}) const {
    return Verify(*log_, heads).value();
  }

  // Also checks that reading backwards finds the same.
  std::vector<uint64_t> Matches(const Filter& filter) const {
    std::vector<uint64_t> forward;
    const Snapshot log = log_->Read().value();
    EXPECT_TRUE(Scan(log, {}, filter, Into(forward)).ok());
    for (const size_t count : {size_t{1}, forward.size() / 2, forward.size() + 1}) {
      std::vector<uint64_t> newest;
      EXPECT_TRUE(Scan(log, FindNewest(log, filter, count).value(), filter, Into(newest)).ok());
      const ptrdiff_t found = static_cast<ptrdiff_t>(std::min(count, forward.size()));
      EXPECT_THAT(newest, testing::ElementsAreArray(forward.end() - found, forward.end()));
    }
    return forward;
  }

  static LineVisitor Into(std::vector<uint64_t>& seqs) {
    return [&seqs](absl::string_view line) {
      seqs.push_back(Envelope::Read(line)->seq);
      return true;
    };
  }

  std::string RotateAndAppend() {
    std::string file = log_->Rotate(0).value();
    EXPECT_TRUE(log_->Append("event", {1, "u"}).ok());
    return file;
  }

  std::string ProblemWith(const std::vector<std::string>& lines) {
    folder_.Write("audit.jsonl", absl::StrJoin(lines, "\n") + "\n");
    return Verified().problem;
  }

  // As sandyd starts.
  void Restart() {
    Reopen();
    checker_ = std::make_unique<Checker>(*log_, folder_.path());
    ASSERT_TRUE(log_->Append("start", DaemonSubject()).ok());
    ASSERT_TRUE(checker_->Check().ok());
  }

  // Whether a report on these records would fail.
  bool Doubts(uint64_t first, uint64_t last) {
    const Verdict verdict = checker_->Check().value();
    EXPECT_NE(verdict.problem, "");
    return std::ranges::any_of(verdict.breaks, [&](const Break& found) {
      return BreakTouches(found.Describe(), first, last);
    });
  }

  void Replace(const std::string& old, const std::string& with) {
    std::string text = ReadFile(folder_ / "audit.jsonl", 64 * kMiB).value();
    folder_.Write("audit.jsonl", text.replace(text.find(old), old.size(), with));
  }

  // Another record 2, which is intact and follows record 1.
  std::string ForgedSecond() const {
    const Head first = {1, std::string(Envelope::Read(lines_[0])->hash)};
    return Extend(first, absl::UnixEpoch(), "forged", {1, "u"}, {}).line;
  }

  Scratch folder_;
  std::unique_ptr<Checker> checker_;
  std::unique_ptr<Log> log_;
  std::string text_;
  std::vector<std::string> lines_;
};

TEST_F(LogTest, AnyChangedByteIsFound) {
  EXPECT_EQ(ProblemWith(lines_), "");
  std::mt19937 random(5);
  for (size_t at = 0; at < text_.size(); ++at) {
    std::string damaged = text_;
    damaged[at] = static_cast<char>(damaged[at] ^ (1 << random() % 8));
    folder_.Write("audit.jsonl", damaged);
    ASSERT_NE(Verified().problem, "") << "byte " << at;
  }
}

TEST_F(LogTest, NamesADroppedSwappedOrCutRecord) {
  EXPECT_THAT(ProblemWith({lines_[0], lines_[2], lines_[3]}),
              HasSubstr("line 2: records are missing"));
  EXPECT_THAT(ProblemWith({lines_[1], lines_[0]}), HasSubstr("out of order"));
  EXPECT_THAT(ProblemWith({lines_[2], lines_[3]}), HasSubstr("line 1: records are missing"));
  EXPECT_THAT(ProblemWith({lines_[0], lines_[1]}), HasSubstr("cut short"));
}

TEST_F(LogTest, FindsAWholeChainThatWasWrittenAnew) {
  std::vector<std::string> forged;
  for (Head head; head.seq < 4;) {
    const Link link = Extend(head, absl::UnixEpoch(), "event", {1, "u"}, {});
    forged.push_back(link.line);
    head = link.head;
  }
  EXPECT_THAT(ProblemWith(forged), HasSubstr("not the one that sandyd wrote"));
}

TEST_F(LogTest, ACutMadeWhileTheDaemonIsDownStaysVisible) {
  folder_.Write("audit.jsonl", lines_[0] + "\n");
  Reopen();
  EXPECT_EQ(log_->Append("event", {1, "u"}).value(), 5U);
  EXPECT_THAT(Verified().problem, HasSubstr("expected seq 2 and found 5"));
}

TEST_F(LogTest, GoesOnAfterACrashInMidRecord) {
  ASSERT_TRUE(log_->Append("unsynced", {1, "u"}).ok());
  folder_.Write("audit.jsonl", ReadFile(folder_ / "audit.jsonl", kMiB).value() + R"({"seq":6,"at)");
  Reopen();
  EXPECT_EQ(log_->Append("event", {1, "u"}).value(), 6U);
  EXPECT_EQ(Verified().problem, "line 6: it is not an audit record");
  EXPECT_EQ(Verified().intact, 6U);
}

TEST_F(LogTest, AStretchOfZerosLongerThanAnyLineIsOneBreak) {
  Replace(lines_[2], std::string(40 * kMiB, '\0'));
  Restart();
  EXPECT_THAT(Matches({.type = "event"}), ElementsAre(1, 2, 4));
  EXPECT_TRUE(Doubts(2, 4));
  EXPECT_FALSE(Doubts(1, 2));
  EXPECT_FALSE(Doubts(4, 6));
}

TEST_F(LogTest, ABreakIsRecordedOnceAndOutlastsItsRepair) {
  Replace(lines_[2], "garbage");
  Restart();
  Restart();
  EXPECT_THAT(Matches({.type = kBreakType}), ElementsAre(6));
  Replace("garbage", lines_[2]);
  Restart();
  EXPECT_THAT(Verified().problem, HasSubstr("found earlier, line 3"));
  EXPECT_THAT(checker_->problem(), HasSubstr("between seq 2 and 4"));
}

TEST_F(LogTest, AForgeryBehindDamageMadeWhileRunningIsNeverVouchedFor) {
  Restart();
  Replace(lines_[1], ForgedSecond());
  Replace(lines_[2], "garbage");
  EXPECT_TRUE(Doubts(1, 2));
  Restart();
  EXPECT_TRUE(Doubts(1, 2));
  EXPECT_FALSE(Doubts(4, 6));
}

TEST_F(LogTest, AForgeryBehindAKnownBreakShows) {
  Replace(lines_[2], "garbage");
  Restart();
  EXPECT_FALSE(Doubts(1, 2));
  Replace(lines_[1], ForgedSecond());
  Restart();
  EXPECT_TRUE(Doubts(1, 2));
}

TEST_F(LogTest, AnIntactRecordOutOfPlaceIsNotTakenForAFault) {
  for (const std::string& text :
       {absl::StrJoin({lines_[0], ForgedSecond(), lines_[2], lines_[3]}, "\n"),
        absl::StrJoin({lines_[0], lines_[1], lines_[2], ForgedSecond(), lines_[3]}, "\n")}) {
    folder_.Write("audit.jsonl", text + "\n");
    std::filesystem::remove(folder_ / "audit.head");
    Restart();
    EXPECT_TRUE(Doubts(1, 2));
    EXPECT_FALSE(Doubts(5, 6));
  }
}

TEST_F(LogTest, ACallersWrongHeadIsNoBreak) {
  Restart();
  EXPECT_NE(checker_->Check({{2, std::string(64, 'a')}, {99, std::string(64, 'a')}})->problem, "");
  EXPECT_EQ(checker_->Check()->problem, "");
  EXPECT_EQ(checker_->problem(), "");
}

TEST_F(LogTest, FiltersByTheEnvelopeAndNotByText) {
  const std::string odd = "é\\\",\"run\":\"r";
  ASSERT_TRUE(
      log_->Append("run_end", {9, R"(u","session":"s)", odd},
                   {{"uid", 2}, {"x", R"(","uid":2,"outcome":"ok)"}, {"outcome", "timeout"}})
          .ok());
  ASSERT_TRUE(log_->Append("request", {9, "u", "s", "r"}, {{"decision", "refused"}}).ok());
  ASSERT_TRUE(log_->Append("rpc_refused", {9, "u"}).ok());
  EXPECT_THAT(Matches({.uid = 2}), ElementsAre(2));
  EXPECT_THAT(Matches({.session = odd}), ElementsAre(5));
  EXPECT_THAT(Matches({.session = "s"}), ElementsAre(6));
  EXPECT_THAT(Matches({.run = "r"}), ElementsAre(6));
  EXPECT_THAT(Matches({.type = "run_end"}), ElementsAre(5));
  EXPECT_THAT(Matches({.outcome = "ok"}), ElementsAre());
  EXPECT_THAT(Matches({.outcome = "timeout"}), ElementsAre(5));
  EXPECT_THAT(Matches({.outcome = "refused"}), ElementsAre(6, 7));
}

TEST_F(LogTest, ATimeRangeHoldsItsStartAndNotItsEnd) {
  std::string text;
  for (Head head; head.seq < 4;) {
    const Link link = Extend(head, absl::FromUnixMillis(999) + absl::Milliseconds(head.seq),
                             "event", {1, "u"}, {});
    text += link.line + "\n";
    head = link.head;
  }
  folder_.Write("audit.jsonl", text);
  EXPECT_THAT(Matches({.since = absl::FromUnixMillis(1000), .until = absl::FromUnixMillis(1002)}),
              ElementsAre(2, 3));
  EXPECT_THAT(Matches({.since = absl::FromUnixMillis(INT64_MAX)}), ElementsAre());
  EXPECT_THAT(Matches({.since = absl::FromUnixMillis(INT64_MIN)}), ElementsAre(1, 2, 3, 4));
}

TEST_F(LogTest, AFollowerSeesEachRecordOnceThroughRotationsAndRestarts) {
  std::mt19937 random(8);
  std::vector<uint64_t> followed;
  Position position;
  for (int step = 0; step < 300; ++step) {
    const std::string filling(random() % 8 == 0 ? random() % 600'000 : 10, 'x');
    if (random() % 4 != 0) {
      ASSERT_TRUE(log_->Append("event", {1, "u"}, {{"x", filling}}).ok());
    }
    if (random() % 12 == 0) {
      ASSERT_TRUE(log_->Rotate(0).ok());
    }
    if (random() % 12 == 0) Reopen();
    if (random() % 9 != 0 && step < 299) continue;
    const Snapshot log = log_->Read().value();
    ASSERT_TRUE(Scan(log, std::exchange(position, log.end()), {}, Into(followed)).ok());
  }
  std::vector<uint64_t> all(log_->head().seq);
  std::iota(all.begin(), all.end(), 1);
  EXPECT_EQ(followed, all);
  EXPECT_EQ(Matches({}), all);
  EXPECT_EQ(Verified().problem, "");
}

TEST_F(LogTest, RotatesOnlyAFileThatIsLargeEnough) {
  EXPECT_EQ(log_->Rotate(text_.size() + 1).value(), "");
  EXPECT_EQ(log_->Rotate(text_.size()).value(), folder_ / "audit/000000000004.jsonl");
  EXPECT_EQ(log_->Rotate(0).value(), "");
}

TEST_F(LogTest, GoesOnAfterACrashInMidRotation) {
  ASSERT_TRUE(log_->Append("unsynced", {1, "u"}).ok());
  std::filesystem::rename(folder_ / "audit.jsonl", folder_ / "audit/000000000005.jsonl");
  Reopen();
  EXPECT_EQ(log_->Append("event", {1, "u"}).value(), 6U);
  EXPECT_EQ(Verified().problem, "");
}

TEST_F(LogTest, OnlyFilesThatItExpiredItselfMayBeMissing) {
  const std::string first = RotateAndAppend();
  const std::string second = RotateAndAppend();
  std::filesystem::last_write_time(first,
                                   std::filesystem::last_write_time(first) - std::chrono::hours(2));
  ASSERT_TRUE(log_->Expire(absl::Now() - absl::Hours(1)).ok());
  EXPECT_THAT(Matches({}), ElementsAre(5, 6, 7));
  EXPECT_EQ(Verified().problem, "");
  EXPECT_EQ(Verified().expired, 4U);

  std::filesystem::remove(second);
  EXPECT_THAT(Verified().problem, HasSubstr("starts at seq 6, and sandyd did not remove"));
}

TEST_F(LogTest, FilesThatExpireDuringACheckAreNotTakenAsLost) {
  for (int i = 0; i < 2000; ++i) ASSERT_TRUE(log_->Append("event", {1, "u"}).ok());
  RotateAndAppend();
  RotateAndAppend();
  const auto expire = [this] { return !log_->Expire(absl::InfiniteFuture()).ok(); };
  const Verdict verdict = Verify(*log_, {}, expire).value();
  EXPECT_EQ(verdict.problem, "");
  EXPECT_EQ(verdict.expired, 2005U);
}

TEST_F(LogTest, ACheckThatFindsAProblemEndsThoughFilesKeepExpiring) {
  constexpr int kMostExpiries = 30;
  int expiries = 0;
  const auto expire_and_refill = [&] {
    RotateAndAppend();
    EXPECT_TRUE(log_->Expire(absl::InfiniteFuture()).ok());
    for (int i = 0; i < 2000; ++i) EXPECT_TRUE(log_->Append("event", {1, "u"}).ok());
    return ++expiries == kMostExpiries;  // Gives up on a check that would never end.
  };
  expire_and_refill();
  const absl::StatusOr<Verdict> verdict =
      Verify(*log_, {{1'000'000, std::string(64, 'a')}}, expire_and_refill);
  EXPECT_THAT(Message(verdict.status()), HasSubstr("are being removed; try again"));
  EXPECT_GT(expiries, 2);
  EXPECT_LT(expiries, kMostExpiries);
}

TEST_F(LogTest, ExpiryCannotHideEveryHeadThatWasKept) {
  const std::string last_expired = log_->head().hash;
  const std::string other(64, 'a');
  RotateAndAppend();
  const Head later = log_->head();
  ASSERT_TRUE(log_->Expire(absl::Now() + absl::Hours(1)).ok());
  EXPECT_EQ(Verified({{4, last_expired}}).problem, "");
  EXPECT_EQ(Verified({{2, other}, {later.seq, later.hash}}).problem, "");
  EXPECT_THAT(Verified({{4, other}}).problem, HasSubstr("line 4: it does not match a head"));
  EXPECT_THAT(Verified({{3, other}}).problem, HasSubstr("none of the heads can be checked"));
}

TEST_F(LogTest, ABreakDoesNotHideThatAKeptHeadIsMissing) {
  const std::string second(Envelope::Read(lines_[1])->hash);
  EXPECT_THAT(ProblemWith({lines_[0], lines_[2], lines_[3]}), HasSubstr("records are missing"));
  EXPECT_THAT(Verified({{2, second}}).problem, HasSubstr("line 2: a head was kept for it"));
}

TEST(Chain, ASeqThatWouldWrapAroundIsNoRecord) {
  const auto record = [](uint64_t seq) {
    return Extend({seq - 1}, absl::Now(), "event", {}, {}).line;
  };
  EXPECT_TRUE(ReadIntact(record(INT64_MAX)).ok());
  EXPECT_FALSE(ReadIntact(record(UINT64_MAX)).ok());
}

TEST_F(LogTest, AHeadKeptElsewhereShowsACutThatTookTheSavedHeadWithIt) {
  const std::multimap<uint64_t, std::string> kept = {{4, log_->head().hash}};
  EXPECT_EQ(Verified(kept).problem, "");
  folder_.Write("audit.jsonl", lines_[0] + "\n");
  std::filesystem::remove(folder_ / "audit.head");
  Reopen();
  EXPECT_EQ(Verified().problem, "");
  EXPECT_THAT(Verified(kept).problem, HasSubstr("cut short"));
  for (int i = 0; i < 5; ++i) ASSERT_TRUE(log_->Append("later", {1, "u"}).ok());
  EXPECT_THAT(Verified(kept).problem, HasSubstr("line 4: it does not match a head"));
}

}  // namespace
}  // namespace sandy::audit::audit_test
