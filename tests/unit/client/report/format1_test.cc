// Never write the files in v1/ again: they stand for the reports that users keep.
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/report/format1/verify.h"
#include "tests/unit/client/report/story.h"

namespace sandy::report::format1_test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

struct Saved {
  explicit Saved(const std::string& name)
      : file(ReportFile::Read(SANDY_V1_REPORTS "/" + name).value()) {
    const std::string log = ReadFile(SANDY_V1_REPORTS "/audit.jsonl", kMiB).value();
    for (const absl::string_view line : absl::StrSplit(log, '\n', absl::SkipEmpty())) {
      const AuditRecord record = AuditRecord::Parse(std::string(line)).value();
      if (record.session() == file.session) records.push_back(record);
    }
  }

  Strings Problems(bool some_expired = false) const {
    Strings kinds;
    for (const Problem& problem : format1::VerifyAgainstLog(file, records, some_expired).problems) {
      kinds.push_back(problem.kind);
    }
    return kinds;
  }

  ReportFile file;
  std::vector<AuditRecord> records;
};

TEST(Format1, StillVerifies) {
  for (const char* name : {"gather.md", "gather.html", "session.md", "session.html"}) {
    const Saved saved(name);
    const Verdict verdict = format1::VerifyAgainstLog(saved.file, saved.records, false);
    for (const Problem& problem : verdict.problems) ADD_FAILURE() << name << ": " << problem.detail;
    EXPECT_GT(verdict.claims, 1) << name;
    EXPECT_GT(verdict.gaps, 1) << name;
  }
}

// The file keeps the digest that was recorded, as if its author had recorded the forgery.
TEST(Format1, SeesAnyChangedCharacterAmongFindingsAndGaps) {
  for (const char* name : {"gather.md", "gather.html", "session.md", "session.html"}) {
    Saved saved(name);
    std::string& text = saved.file.text;
    const size_t notes = text.find("Notes");
    for (size_t at = text.find("Findings"); at < std::min(notes, text.size()); at += 5) {
      if (!absl::ascii_isalnum(text[at])) continue;
      const char was = std::exchange(text[at], text[at] == '7' ? '8' : '7');
      ASSERT_FALSE(saved.Problems().empty()) << text;
      text[at] = was;
    }
  }
}

TEST(Format1, VerifiesAsFarAsRetentionHasLeftItsRecords) {
  Saved saved("session.md");
  ASSERT_EQ(saved.records.front().type(), "session_create");
  saved.records.erase(saved.records.begin());
  EXPECT_THAT(saved.Problems(/*some_expired=*/false), ElementsAre("record-false"));
  EXPECT_THAT(saved.Problems(/*some_expired=*/true), IsEmpty());
  EXPECT_THAT(format1::VerifyAgainstLog(saved.file, saved.records, true).unchecked,
              Contains(HasSubstr("have expired")));

  saved.records.erase(saved.records.begin(),
                      std::ranges::find(saved.records, "evidence", &AuditRecord::type) + 1);
  EXPECT_THAT(saved.Problems(/*some_expired=*/true), ElementsAre("records-expired"));
}

}  // namespace
}  // namespace sandy::report::format1_test
