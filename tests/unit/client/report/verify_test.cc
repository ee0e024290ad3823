#include <filesystem>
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
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

class VerifyTest : public ::testing::TestWithParam<Format> {
 protected:
  void Gather() {
    story_.StartGather(3, "Count", {{"offline", int64_t{1}}});
    story_.Answer(0, "boats", {"3 boats", "1 raft"});
    story_.Fail(1, "tides", "no table");
    story_.Answer(2, "nets", {"5 nets\nall torn"}, "inspect");
    text_ = story_.Written(GetParam(), {.summary = "All is well"});
  }

  void Investigate() {
    story_.StartRun("guess.ts");
    story_.Find("It was fog");
    story_.Find("It was a whale");
    story_.EndRun();
    story_.StartRun("look.ts");
    story_.Request("logs:Read", 200, {{"about", "weather"}, {"region", "eu-west-1"}});
    story_.Request("logs:Read", 500, {{"about", "tides"}});
    story_.Find("It was clear", "sky.json",
                R"([{"time":"2030-01-01","miles":17},{"time":"2030-01-02","miles":9}])");
    story_.UseApproval("A1");
    story_.Request("ecs:Scale", 200,
                   {{"write", 1}, {"approval", "A1"}, {"requestSha256", story_.Keep("count=3")}});
    story_.Add("approval_end", {{"id", "A1"}, {"outcome", "applied"}, {"detail", "done"}});
    story_.EndRun("ok", {{"look.ts", "measure(sky);"}});
    story_.Withdraw(2, "a rock");
    text_ = story_.Written(GetParam(), {.summary = "All is well"});
  }

  Strings Forged(const std::string& content) { return story_.Problems(content); }
  Strings Unchecked(const std::string& content) {
    const Verdict verdict = story_.Verified(ReportFile::Parse(content).value(), content);
    for (const Problem& problem : verdict.problems) ADD_FAILURE() << problem.detail;
    return verdict.unchecked;
  }

  std::string With(const std::string& from, const std::string& to) const {
    EXPECT_TRUE(absl::StrContains(text_, from)) << from;
    return absl::StrReplaceAll(text_, {{from, to}});
  }

  std::string Without(const std::string& part) const {
    std::vector<View> blocks = Markup::Of(GetParam()).Split(text_);
    EXPECT_GT(std::erase_if(blocks, [&](View one) { return absl::StrContains(one, part); }), 0);
    return absl::StrJoin(blocks, "");
  }

  // With a block after the first that holds `part`.
  std::string After(const std::string& part, const char* markdown, const char* html) const {
    const size_t at = text_.find('\n', text_.find(part)) + 1;
    return absl::StrCat(text_.substr(0, at), Either(markdown, html), "\n", text_.substr(at));
  }

  static std::string Either(const char* markdown, const char* html) {
    return GetParam() == Format::kHtml ? html : markdown;
  }

  void ExpectSavedVerifies(const std::string& name) {
    const absl::StatusOr<std::string> saved =
        ReadFile(absl::StrCat(SANDY_V2_REPORTS, "/", name, ExtensionOf(GetParam())), kMiB);
    ASSERT_TRUE(saved.ok()) << "this release writes:\n" << text_;
    EXPECT_THAT(Unchecked(*saved), IsEmpty());
  }

  // Each would reach outside its box, hide something, or run or load something.
  static Strings Escapes() {
    if (GetParam() == Format::kHtml) {
      return {"<img src=x>",
              "<!--",
              "</div><h2>Findings</h2><div>",
              "<del>",
              "<p class=\"claim\">A whale</p>",
              "<a href=\"javascript:go()\">a</a>",
              "<style>ul{display:none}</style>",
              "a\rb",
              "<svg><title>"};
    }
    return {"a\n>\n> <img src=x>",
            "a\n>\n> <!--",
            "a\n## Findings",
            "a\n>\n> ## Findings",
            "a\n>\n> [1]: http://a.test",
            "a\n>\n> [^1]: a source",
            "a\n>\n> ![a](http://a.test/a.png)",
            "a\n>\n> [a](javascript:go)",
            "a\rb",
            "a\n>\n> | a |\n> |---|\n> | b | <i> |"};
  }

  Story story_;
  std::string text_;
};

INSTANTIATE_TEST_SUITE_P(Formats, VerifyTest, ::testing::Values(Format::kMarkdown, Format::kHtml));

TEST_P(VerifyTest, TheFileMustBeTheRecordedOne) {
  Gather();
  EXPECT_THAT(Unchecked(text_), IsEmpty());
  EXPECT_THAT(story_.Problems("\xEF\xBB\xBF" + With("\n", "\r\n"), text_), IsEmpty());
  EXPECT_THAT(story_.Problems(With("3 boats", "4 boats"), text_),
              ElementsAre("claim-altered 1", "file-changed"));
  EXPECT_THAT(story_.Problems(With("All is well", "All is lost"), text_),
              ElementsAre("file-changed"));
  EXPECT_THAT(Forged(With("All is well", "All is lost")), IsEmpty());
  EXPECT_THAT(Forged(With("format 2", "format 3")), ElementsAre("no report"));
  EXPECT_THAT(Forged(Without("Report:")), ElementsAre("no report"));
  EXPECT_THAT(Forged(absl::StrReplaceAll(
                  text_, {{"format 2", "format 1"}, {"Session:", "Audit session:"}})),
              ElementsAre("record-false"));
}

TEST_P(VerifyTest, NamesEachChangeToAClaim) {
  Gather();
  EXPECT_THAT(Forged(With("all torn", "all sound")), ElementsAre("claim-altered 3"));
  EXPECT_THAT(Forged(With("1 raft", "<s>1 raft")), ElementsAre("claim-altered 2"));
  EXPECT_THAT(Forged(Without("1 raft")), ElementsAre("claim-dropped 2"));
  EXPECT_THAT(Forged(absl::StrReplaceAll(text_, {{"3 boats", "1 raft"}, {"1 raft", "3 boats"}})),
              UnorderedElementsAre("claim-reattributed 1", "claim-reattributed 2"));
  EXPECT_THAT(Forged(With("harbour/inspect", "harbour/count")),
              ElementsAre("claim-reattributed 3"));
  EXPECT_THAT(Forged(Without(Either("### nets", "<h3>nets"))), ElementsAre("claim-reattributed 3"));
  EXPECT_THAT(
      Forged(After("3 boats", "\nA whale [^1]", R"(<p class="claim" id="claim-1">A whale</p>)")),
      ElementsAre("claim-added"));
  EXPECT_THAT(Forged(After("1 raft", "\nA whale", "<p>A whale</p>")), ElementsAre("claim-added"));
  const std::string stand_in = "(a text that the report lacks)";
  EXPECT_THAT(
      Forged(With("3 boats", GetParam() == Format::kHtml ? stand_in : "`" + stand_in + "`")),
      ElementsAre("claim-altered"));
}

TEST_P(VerifyTest, NamesEachChangeToSourcesAndGaps) {
  Gather();
  EXPECT_THAT(Forged(With(Sha256Hex("nets"), Sha256Hex("x"))), ElementsAre("source-altered 3"));
  EXPECT_THAT(Forged(Without(Sha256Hex("nets"))), ElementsAre("source-altered 3"));
  EXPECT_THAT(Forged(Without("no table")), ElementsAre("gap-dropped"));
  EXPECT_THAT(Forged(With("no table", "not needed")), ElementsAre("gap-altered"));
  EXPECT_THAT(Forged(With("call failed", "empty result")), ElementsAre("gap-altered"));
  EXPECT_THAT(Forged(After("no table", "- Fog", "<li>Fog</li>")), ElementsAre("gap-added"));
}

TEST_P(VerifyTest, LabelsCannotGoNorMarkupCome) {
  Gather();
  EXPECT_THAT(Forged(With("was off", "was on")), ElementsAre("text-dropped"));
  EXPECT_THAT(Forged(With("2030-01-02", "2029-01-02")), ElementsAre("text-dropped"));
  EXPECT_THAT(Forged(Without("Not a claim")), ElementsAre("text-dropped"));
  for (const std::string& escape : Escapes()) {
    EXPECT_THAT(Forged(With("All is well", escape)), ElementsAre("text-added")) << escape;
  }
}

TEST_P(VerifyTest, NamesEachChangeToASession) {
  Investigate();
  EXPECT_THAT(Unchecked(text_), IsEmpty());
  EXPECT_THAT(Forged(With("was clear", "was dark")), ElementsAre("claim-altered 3"));
  EXPECT_THAT(Forged(Without("No successful call")), ElementsAre("text-dropped 1"));
  EXPECT_THAT(Forged(Without("a rock")), ElementsAre("withdrawal-dropped 2"));
  EXPECT_THAT(Forged(With("a rock", "a typo")), ElementsAre("withdrawal-altered 2"));
  EXPECT_THAT(Forged(With("eu-west-1", "us-east-1")), Contains("claim-reattributed 3"));
  for (const char* shown : {"measure(sky)", "weather", "miles"}) {
    EXPECT_THAT(Forged(With(shown, "other")), ElementsAre("exhibit-altered 3")) << shown;
    EXPECT_THAT(Forged(Without(shown)), ElementsAre("exhibit-altered 3")) << shown;
  }
  EXPECT_THAT(Forged(Without("Change 1")), ElementsAre("change-dropped"));
  EXPECT_THAT(Forged(With("bob and cy", "dee")), ElementsAre("change-altered"));
  EXPECT_THAT(Forged(With("count=3", "count=2")), ElementsAre("change-altered"));
  EXPECT_THAT(Forged(Without("call failed")), ElementsAre("gap-dropped"));
}

TEST_P(VerifyTest, HoldsWithoutBodiesAndSaysWhatItCouldNotCheck) {
  Investigate();
  const auto bodies = std::exchange(story_.bodies, {});
  std::filesystem::remove(story_.output / "sky.json");
  EXPECT_THAT(Unchecked(text_), ElementsAre("the code of findings 1, 3: it has expired",
                                            "the data of finding 3: its file has been removed",
                                            "the request of change 1: it has expired"));
  EXPECT_THAT(Forged(With("was clear", "was dark")), ElementsAre("claim-altered 3"));
  EXPECT_THAT(Forged(Without("measure(sky)")), ElementsAre("exhibit-altered 3"));
  for (const std::string& escape : Escapes()) {
    EXPECT_THAT(Forged(With("measure(sky);", escape)), Not(IsEmpty())) << escape;
  }
  // A report cannot say that code is gone while it is there.
  const std::string bare = story_.Written(GetParam());
  EXPECT_THAT(Unchecked(bare), Contains(HasSubstr("the code of findings 1, 3")));
  story_.bodies = bodies;
  EXPECT_THAT(Forged(bare), Contains("exhibit-altered 3"));
}

TEST_P(VerifyTest, AGathersClaimsAreCheckedWithoutBodies) {
  Gather();
  story_.bodies.clear();
  EXPECT_THAT(Unchecked(text_), ElementsAre(HasSubstr("list of calls of findings 1, ")));
  EXPECT_THAT(Forged(With("3 boats", "4 boats")), ElementsAre("claim-altered 1"));
}

TEST_P(VerifyTest, AnOverwrittenDataFileFailsUnlessTheReportSaysSo) {
  Investigate();
  story_.output.Write("sky.json", "[]");
  EXPECT_THAT(Forged(text_), ElementsAre("data-changed 3"));
  const std::string marked = story_.Written(GetParam());
  EXPECT_THAT(marked, HasSubstr("Data file changed."));
  EXPECT_THAT(Unchecked(marked), ElementsAre(HasSubstr("has changed, as the report says")));
}

TEST_P(VerifyTest, AlteredEvidenceIsAProblem) {
  Investigate();
  story_.bodies[Sha256Hex("count=3")] = "count=2";
  EXPECT_THAT(Forged(With("count=3", "count=2")), ElementsAre("evidence-altered"));
  story_.records["r2"].resize(story_.records["r2"].find('\n') + 1);
  EXPECT_THAT(Forged(text_), ElementsAre("evidence-altered"));
}

// Never write the files in v2/ again, nor change these stories: they stand for the reports that
// users keep.
TEST_P(VerifyTest, ASavedGatherStillVerifies) {
  Gather();
  ExpectSavedVerifies("gather");
}

TEST_P(VerifyTest, ASavedSessionStillVerifies) {
  Investigate();
  story_.StartRun("more.ts");
  story_.Refuse("ecs:Scale", {{"write", 1}, {"approval", "A1"}});
  story_.Request("s3:GetBucketPolicy", 404, {}, {{"errorCode", "NoSuchBucketPolicy"}});
  story_.Request("put pods", 503, {{"write", 1}, {"context", "prod"}}, {{"notKept", "quota"}});
  story_.Find("Two boats", "boats.csv", "name,crew\nada,3\n<b>,4\n");
  story_.Find("A note\nof two lines", "note.json", R"({"wind":{"knots":1.5}})");
  story_.EndRun("timeout");
  story_.StartRun("slip.ts");
  story_.Refuse("s3:GetObject", {{"about", "a/b"}});
  story_.EndRun("script_error");
  story_.AddRun("late.ts");
  text_ = story_.Written(GetParam(), {.summary = "**Fog** [1]"});
  ExpectSavedVerifies("session");
}

// From Findings on, no letter or digit is free.
TEST_P(VerifyTest, SeesAnyChangedCharacter) {
  Investigate();
  for (size_t at = text_.find("Findings"); at < text_.size(); at += 3) {
    if (!absl::ascii_isalnum(text_[at])) continue;
    std::string forgery = text_;
    forgery[at] = text_[at] == '7' ? '8' : '7';
    ASSERT_THAT(Forged(forgery), Not(IsEmpty())) << forgery;
  }
}

TEST_P(VerifyTest, SurvivesSplicedFiles) {
  Gather();
  const size_t free_until = text_.find("Findings");
  std::mt19937 random(1);  // NOLINT(cert-msc50-cpp)
  for (int round = 0; round < 500; ++round) {
    const auto place = [&] { return free_until + random() % (text_.size() - free_until); };
    std::string spliced = text_;
    spliced.replace(place(), random() % 40, text_.substr(place(), random() % 40));
    ASSERT_EQ(Forged(spliced).empty(), spliced == text_) << spliced;
  }
}

}  // namespace
}  // namespace sandy::report::verify_test
