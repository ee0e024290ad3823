#include <random>

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "sandyd/audit/chain.h"
#include "sandyd/audit/log.h"
#include "tests/support/scratch.h"

namespace sandy::audit {
namespace {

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

  std::string ProblemWith(const std::vector<std::string>& lines) {
    folder_.Write("audit.jsonl", absl::StrJoin(lines, "\n") + "\n");
    return log_->Verify().value().problem;
  }

  Scratch folder_;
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
    ASSERT_NE(log_->Verify().value().problem, "") << "byte " << at;
  }
}

TEST_F(LogTest, NamesADroppedSwappedOrCutRecord) {
  EXPECT_THAT(ProblemWith({lines_[0], lines_[2], lines_[3]}),
              HasSubstr("line 2: records are missing"));
  EXPECT_THAT(ProblemWith({lines_[1], lines_[0]}), HasSubstr("line 1: "));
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
  EXPECT_THAT(log_->Verify()->problem, HasSubstr("expected seq 2 and found 5"));
}

TEST_F(LogTest, GoesOnAfterACrashInMidRecord) {
  ASSERT_TRUE(log_->Append("unsynced", {1, "u"}).ok());
  folder_.Write("audit.jsonl", ReadFile(folder_ / "audit.jsonl", kMiB).value() + R"({"seq":6,"at)");
  Reopen();
  EXPECT_EQ(log_->Append("event", {1, "u"}).value(), 6U);
  EXPECT_EQ(log_->Verify()->problem, "");
  EXPECT_EQ(log_->Verify()->verified.seq, 6U);
}

TEST_F(LogTest, FiltersByTheEnvelopeAndNotByText) {
  ASSERT_TRUE(log_->Append("event", {9, "u"}, {{"uid", 2}, {"x", R"(","uid":2,")"}}).ok());
  std::vector<std::string> seen;
  ASSERT_TRUE(log_->Scan({.uid = 2},
                         [&](const std::string& line) {
                           seen.push_back(line);
                           return true;
                         })
                  .ok());
  EXPECT_THAT(seen, testing::ElementsAre(lines_[1]));
}

}  // namespace
}  // namespace sandy::audit
