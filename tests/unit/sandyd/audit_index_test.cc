#include <filesystem>
#include <map>
#include <random>

#include <absl/strings/str_cat.h>
#include <gtest/gtest.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "sandyd/audit/envelope.h"
#include "sandyd/audit/log.h"
#include "sandyd/audit/query.h"
#include "sandyd/store/database.h"
#include "tests/support/scratch.h"

namespace sandy::audit::index_test {
namespace {

class AuditIndexTest : public testing::Test {
 protected:
  // Sessions overlap, as those of several users do. Each has one run.
  void Append(int records, const std::string& prefix = "s") {
    for (int i = 0; i < records; ++i) {
      const std::string session = absl::StrCat(prefix, appended_++ / 200 + random_() % 3);
      const Fields padding = {{"path", std::string(random_() % 600, 'x')}};
      ASSERT_TRUE(log_->Append("request", {1, "u", session, "run-" + session}, padding).ok());
    }
  }

  void IndexAll() {
    while (log_->UpdateIndex().value()) {
    }
  }

  // Compares a search for each session, and for its run, with a reading of every line.
  void ExpectSearchesAreRight() {
    const Snapshot log = log_->Read().value();
    std::map<std::string, std::vector<uint64_t>> all = {{"absent", {}}};
    const auto note = [&all](absl::string_view line) {
      if (const auto record = Envelope::Read(line))
        all[std::string(record->session)].push_back(record->seq);
      return true;
    };
    ASSERT_TRUE(ReadEveryLine(log, note, nullptr).ok());
    all.erase("");
    ASSERT_GT(all.size(), 3U);
    for (const auto& [session, seqs] : all) {
      EXPECT_EQ(Search(log, {}, {.session = session}), seqs) << session;
      const Filter by_run = {.run = "run-" + session};
      const size_t newest = std::min<size_t>(seqs.size(), 1 + random_() % 150);
      EXPECT_EQ(Search(log, FindNewest(log, by_run, newest).value(), by_run),
                std::vector(seqs.end() - newest, seqs.end()))
          << session;
    }
  }

  static std::vector<uint64_t> Search(const Snapshot& log, Position from, const Filter& filter) {
    std::vector<uint64_t> seqs;
    const auto note = [&seqs](absl::string_view line) {
      seqs.push_back(Envelope::Read(line).value().seq);
      return true;
    };
    EXPECT_TRUE(Scan(log, from, filter, note).ok());
    return seqs;
  }

  size_t LinesReadFor(const std::string& session) {
    size_t lines = 0;
    const auto count = [&lines](absl::string_view) { return ++lines > 0; };
    EXPECT_TRUE(log_->Read().value().Forward({}, {.key = session}, count).ok());
    return lines;
  }

  void Reopen() {
    log_.reset();
    log_ = Log::Open(folder_.path()).value();
  }

  Scratch folder_;
  std::unique_ptr<Log> log_ = Log::Open(folder_.path()).value();
  std::mt19937 random_{7};
  int appended_ = 0;
};

TEST_F(AuditIndexTest, ASearchReadsNoMoreOfALongerLogEvenAfterARestart) {
  Append(1000);
  EXPECT_EQ(LinesReadFor("s1"), 1000U);
  IndexAll();
  const size_t lines = LinesReadFor("s1");
  EXPECT_LT(lines, 700U);
  ASSERT_TRUE(log_->Rotate(0).ok());
  Append(9000);
  IndexAll();
  Reopen();
  EXPECT_EQ(LinesReadFor("s1"), lines);
}

TEST_F(AuditIndexTest, SearchesAreRightWhateverPartIsIndexed) {
  for (int step = 0; step < 25; ++step) {
    const Snapshot earlier = log_->Read().value();
    Append(step == 0 ? 500 : static_cast<int>(random_() % 400));
    if (random_() % 2 == 0) IndexAll();
    ASSERT_TRUE(random_() % 4 != 0 || log_->Rotate(0).ok());
    // The index may now reach further than that snapshot.
    const Filter last = {.session = absl::StrCat("s", appended_ / 200)};
    for (const uint64_t seq : Search(earlier, {}, last)) EXPECT_LE(seq, earlier.head().seq);
    if (random_() % 4 == 0) Reopen();
    ExpectSearchesAreRight();
  }
  ASSERT_TRUE(log_->Expire(absl::InfiniteFuture()).ok());
  Append(800);
  IndexAll();
  ExpectSearchesAreRight();
}

TEST_F(AuditIndexTest, ALogFromABackupDoesNotGetTheIndexOfWhatCameAfterIt) {
  Append(600);
  const std::string backup = ReadFile(folder_ / "audit.jsonl", 4 * kMiB).value();
  Append(1000);
  IndexAll();
  ASSERT_TRUE(ReplaceFile(folder_ / "audit.jsonl", backup, 0600).ok());
  Reopen();
  ExpectSearchesAreRight();
  Append(2000, "other");
  ExpectSearchesAreRight();
  IndexAll();
  ExpectSearchesAreRight();
  EXPECT_LT(LinesReadFor("s1"), 700U);
}

TEST_F(AuditIndexTest, DamagedLinesAndADamagedIndexHideNothing) {
  Append(600);
  const std::string text = ReadFile(folder_ / "audit.jsonl", 4 * kMiB).value();
  const std::string zeros(17 * kMiB, '\0');
  ASSERT_TRUE(ReplaceFile(folder_ / "audit.jsonl", text + zeros + "\n{\"seq\":", 0600).ok());
  Reopen();
  Append(2000);
  IndexAll();
  ExpectSearchesAreRight();

  log_.reset();
  ASSERT_TRUE(ReplaceFile(folder_ / "audit.index", std::string(8192, 'x'), 0600).ok());
  Reopen();
  ExpectSearchesAreRight();
  IndexAll();
  EXPECT_LT(LinesReadFor("s7"), 1000U);
}

TEST_F(AuditIndexTest, LinesThatAreRestoredAfterIndexingAreFound) {
  Append(3000);
  const std::string rotated = log_->Rotate(0).value();
  Append(1);
  const std::string intact = ReadFile(rotated, 4 * kMiB).value();
  std::string damaged = intact;
  // Newlines among the junk end blocks in the middle of what will be lines again.
  for (size_t at = intact.size() / 4; at < intact.size() * 3 / 4; ++at) {
    damaged[at] = random_() % 500 == 0 ? '\n' : '\0';
  }
  ASSERT_TRUE(ReplaceFile(rotated, damaged, 0600).ok());
  IndexAll();
  ASSERT_TRUE(ReplaceFile(rotated, intact, 0600).ok());
  ExpectSearchesAreRight();
}

TEST_F(AuditIndexTest, AnIndexThatHasLostEntriesCanBePassedOverOrDiscarded) {
  Append(2000);
  IndexAll();
  const std::vector<uint64_t> all = Search(log_->Read().value(), {}, {.session = "s1"});
  ASSERT_TRUE(Database::Open(folder_ / "audit.index").value()->Script("DELETE FROM blocks").ok());
  EXPECT_NE(Search(log_->Read().value(), {}, {.session = "s1"}), all);
  EXPECT_EQ(Search(log_->Read().value(), {}, {.session = "s1", .uses_index = false}), all);

  log_->DiscardIndex();
  ExpectSearchesAreRight();
  IndexAll();
  ExpectSearchesAreRight();
  EXPECT_LT(LinesReadFor("s1"), 700U);
}

}  // namespace
}  // namespace sandy::audit::index_test
