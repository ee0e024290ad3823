#include <random>

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/unit/client/report/story.h"

namespace sandy::report::verify_test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

class VerifyTest : public ::testing::TestWithParam<Format> {
 protected:
  void Gather() {
    story_.Start(3, "Count", {{"offline", int64_t{1}}});
    story_.Answer(0, "boats", {"3 boats", "1 raft"});
    story_.Fail(1, "tides", "no table");
    story_.Answer(2, "nets", {"5 nets\nall torn"}, "inspect");
    Keep(story_.Gathered({.summary = "All is well"}));
  }

  void Investigate() {
    story_.Add("session_create", {});
    story_.Add("run_start", {{"script", "guess.ts"}}, "r1");
    story_.Add("evidence", {{"summary", "It was fog"}}, "r1");
    story_.Add("run_end", {{"outcome", "ok"}}, "r1");
    story_.Add("run_start", {{"script", "look.ts"}}, "r2");
    story_.Request("r2", "GET weather", 200);
    story_.Request("r2", "GET tides", 500);
    story_.Add("evidence", {{"summary", "It was clear"}}, "r2");
    story_.Add("run_end", {{"outcome", "ok"}}, "r2");
    Keep(story_.Investigated());
  }

  void Keep(const Report& report) {
    expected_ = report.expected();
    text_ = Story::Render(report, GetParam());
  }

  // The forger records the forgery's own hash, so only its content can give it away.
  Strings Forged(const std::string& content) const {
    Story story = story_;
    story.Record(expected_, content);
    return story.Problems(content);
  }

  std::string With(const std::string& from, const std::string& to) const {
    EXPECT_TRUE(absl::StrContains(text_, from)) << from;
    return absl::StrReplaceAll(text_, {{from, to}});
  }

  std::string Without(const std::string& part) const {
    Strings lines = absl::StrSplit(text_, '\n');
    EXPECT_GT(std::erase_if(lines, [&](const auto& one) { return absl::StrContains(one, part); }),
              0);
    return absl::StrJoin(lines, "\n");
  }

  // With a line before the first that holds `part`.
  std::string Before(const std::string& part, const char* markdown, const char* html) const {
    const size_t at = text_.rfind('\n', text_.find(part)) + 1;
    return absl::StrCat(text_.substr(0, at), Either(markdown, html), "\n\n", text_.substr(at));
  }

  static std::string Either(const char* markdown, const char* html) {
    return GetParam() == Format::kHtml ? html : markdown;
  }

  Story story_;
  ExpectedReport expected_;
  std::string text_;
};

INSTANTIATE_TEST_SUITE_P(Formats, VerifyTest, ::testing::Values(Format::kMarkdown, Format::kHtml));

TEST_P(VerifyTest, TheFileMustBeTheRecordedOne) {
  Gather();
  EXPECT_THAT(story_.Problems(text_), ElementsAre("not-recorded"));
  story_.Record(expected_, text_);
  EXPECT_THAT(story_.Problems(text_), IsEmpty());
  EXPECT_THAT(story_.Problems("\xEF\xBB\xBF" + With("\n", "\r\n")), IsEmpty());
  EXPECT_THAT(story_.Problems(With("3 boats", "4 boats")),
              ElementsAre("claim-altered 1", "file-changed"));
  // Recording it again does not help.
  EXPECT_THAT(Forged(With("All is well", "All is lost")), ElementsAre("file-changed"));
  EXPECT_THAT(story_.Problems(With("format 1", "format 2")), ElementsAre("no report"));
  EXPECT_THAT(story_.Problems(Without("Report:")), ElementsAre("no report"));
}

TEST_P(VerifyTest, NamesEachChangeToAClaim) {
  Gather();
  EXPECT_THAT(Forged(text_), IsEmpty());
  EXPECT_THAT(Forged(With("all torn", "all sound")), ElementsAre("claim-altered 3"));
  EXPECT_THAT(Forged(With("1 raft", "<s>1 raft")), ElementsAre("claim-altered 2"));
  EXPECT_THAT(Forged(Without("1 raft")), ElementsAre("claim-dropped 2"));
  EXPECT_THAT(Forged(absl::StrReplaceAll(text_, {{"3 boats", "1 raft"}, {"1 raft", "3 boats"}})),
              UnorderedElementsAre("claim-reattributed 1", "claim-reattributed 2"));
  EXPECT_THAT(Forged(absl::StrReplaceAll(Without("1 raft"), {{"3 boats", "1 raft"}})),
              ElementsAre("claim-reattributed 2", "claim-dropped 1"));
  EXPECT_THAT(Forged(With("harbour/inspect", "harbour/count")),
              ElementsAre("claim-reattributed 3"));
  EXPECT_THAT(Forged(Without(Either("### nets", "<h3>nets"))), ElementsAre("claim-reattributed 3"));
  EXPECT_THAT(Forged(Before("1 raft", "A whale [^1]",
                            R"(<p class="claim" id="claim-1">A whale<sup><a href="#source-1">[1])"
                            "</a></sup></p>")),
              ElementsAre("claim-added 1"));
  for (const char* place : {"3 boats", "1 raft"}) {
    EXPECT_THAT(Forged(Before(place, "A whale", "<p>A whale</p>")), ElementsAre("claim-added"));
  }
}

TEST_P(VerifyTest, NamesEachChangeToSourcesAndGaps) {
  Gather();
  EXPECT_THAT(Forged(With(Sha256Hex("nets"), Sha256Hex("x"))), ElementsAre("source-altered 3"));
  EXPECT_THAT(Forged(Without(Sha256Hex("nets"))), ElementsAre("source-altered 3"));
  EXPECT_THAT(Forged(Without("no table")), ElementsAre("gap-dropped"));
  EXPECT_THAT(Forged(With("no table", "not needed")), ElementsAre("gap-altered"));
  EXPECT_THAT(Forged(With("call failed", "empty result")), ElementsAre("gap-altered"));
  EXPECT_THAT(Forged(Before("no table", "- Fog", "<li>Fog</li>")), ElementsAre("gap-added"));
}

TEST_P(VerifyTest, LabelsCannotGoNorMarkupCome) {
  Gather();
  EXPECT_THAT(Forged(Without("the network was off")), ElementsAre("text-dropped"));
  EXPECT_THAT(Forged(Without("Not a claim")), ElementsAre("text-dropped"));
  for (const std::string& forgery :
       {Before("Gaps", "<!--", "<!--"), Before("Gaps", "### A whale", "<h3>A whale</h3>"),
        Before("Gaps", "## Findings", "<h2>Findings</h2>"), With("All is well", "All\ris well"),
        With("All is well", "<img src=x>"),
        Before("Gaps", "[1]: a.test", "<style>ul{display:none}</style>")}) {
    EXPECT_THAT(Forged(forgery), ElementsAre("text-added")) << forgery;
  }
}

TEST_P(VerifyTest, AFalseRecordIsFoundOut) {
  Gather();
  const ExpectedReport honest = expected_;
  expected_.citations[0].sha256 = Sha256Hex("4 boats");
  EXPECT_THAT(Forged(With("3 boats", "4 boats")), ElementsAre("claim-altered 1", "record-false"));
  for (const uint64_t through : {2, 99}) {
    expected_ = honest;
    expected_.through = through;
    EXPECT_THAT(Forged(text_), ElementsAre("record-false"));
  }
  // Another user's records back nothing.
  expected_ = honest;
  story_.uid = 1001;
  EXPECT_THAT(Forged(text_), ElementsAre("record-false"));
}

TEST_P(VerifyTest, ChecksASession) {
  Investigate();
  story_.Add("evidence", {{"summary", "Later"}}, "r3");
  EXPECT_THAT(Forged(text_), IsEmpty());
  EXPECT_THAT(Forged(With("was clear", "was dark")), ElementsAre("claim-altered 2"));
  EXPECT_THAT(Forged(Without("No successful call")), ElementsAre("text-dropped 1"));
  EXPECT_THAT(Forged(Without("script's own words")), ElementsAre("text-dropped"));
  EXPECT_THAT(Forged(With("×1", "×9")), ElementsAre("source-altered 2"));
  EXPECT_THAT(Forged(With("guess.ts", "look.ts")), Contains("claim-reattributed 1"));
  EXPECT_THAT(Forged(Without("GET tides")), ElementsAre("gap-dropped"));

  // A later session of the same name is another matter.
  story_.Record(expected_, text_);
  story_.Add("session_create", {});
  story_.Add("evidence", {{"summary", "Other"}}, "r4");
  const Verdict verdict = VerifyAgainstLog(ReportFile::Parse(text_).value(), story_.records);
  EXPECT_THAT(verdict.problems, IsEmpty());
  EXPECT_EQ(verdict.later_entries, 1);
}

// From Findings on, no letter or digit is free.
TEST_P(VerifyTest, SeesAnyChangedCharacter) {
  Gather();
  for (size_t at = text_.find("Findings"); at < text_.size(); ++at) {
    if (!absl::ascii_isalnum(text_[at])) continue;
    std::string forgery = text_;
    forgery[at] = text_[at] == '7' ? '8' : '7';
    ASSERT_THAT(Forged(forgery), Not(IsEmpty())) << forgery;
  }
}

TEST_P(VerifyTest, SurvivesSplicedFiles) {
  Investigate();
  story_.Record(expected_, text_);
  std::mt19937 random(1);  // NOLINT(cert-msc50-cpp)
  for (int round = 0; round < 2000; ++round) {
    const auto place = [&] {
      return text_.size() - 1 - random() % std::min<size_t>(text_.size(), 3000);
    };
    std::string spliced = text_;
    spliced.replace(place(), random() % 40, text_.substr(place(), random() % 40));
    ASSERT_EQ(story_.Problems(spliced).empty(), spliced == text_) << spliced;
  }
}

// Never write these files again: they stand for the reports that users keep.
TEST(Verify, ReadsFormat1) {
  const std::string folder = SANDY_V1_REPORTS;
  const std::string log = ReadFile(folder + "/audit.jsonl", kMiB).value();
  for (const char* name : {"/gather.md", "/gather.html", "/session.md", "/session.html"}) {
    const ReportFile file = ReportFile::Read(folder + name).value();
    std::vector<AuditRecord> records;
    for (const absl::string_view line : absl::StrSplit(log, '\n', absl::SkipEmpty())) {
      const AuditRecord record = AuditRecord::Parse(std::string(line)).value();
      if (record.session() == file.session) records.push_back(record);
    }
    const Verdict verdict = VerifyAgainstLog(file, records);
    for (const Problem& problem : verdict.problems) ADD_FAILURE() << name << ": " << problem.detail;
    EXPECT_GT(verdict.claims, 1) << name;
    EXPECT_GT(verdict.gaps, 1) << name;
  }
}

}  // namespace
}  // namespace sandy::report::verify_test
