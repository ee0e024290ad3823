// What a session's records mean: its gaps, its changes and its headings.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/unit/client/report/story.h"

namespace sandy::report::facts_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

Strings Listed(const std::vector<Gap>& gaps) {
  Strings lines;
  for (const Gap& gap : gaps) {
    lines.push_back(absl::StrCat(gap.target.action, " ", gap.target.resource, " ", gap.reason, " x",
                                 gap.count, ": ", gap.detail,
                                 gap.is_exploratory ? " (exploratory)" : ""));
  }
  return lines;
}

class FactsTest : public ::testing::Test {
 protected:
  FactsTest() { story_.StartRun("a.ts"); }

  Facts Read() { return story_.Reported().facts(); }
  std::string Page() { return story_.Written(Format::kMarkdown); }

  Story story_;
};

TEST_F(FactsTest, AnAbsentSettingIsAnAnswerAndAMissingResourceIsAGap) {
  story_.Request("s3:GetBucketPolicy", 404, {{"about", "logs"}},
                 {{"errorCode", "NoSuchBucketPolicy"}});
  story_.Find("logs has no policy");
  story_.Request("s3:GetBucketPolicy", 404, {{"about", "gone"}}, {{"errorCode", "NoSuchBucket"}});
  story_.Request("iam:GetLoginProfile", 404, {{"about", "ada"}}, {{"errorCode", "NoSuchEntity"}});
  story_.Request("iam:GetRole", 404, {{"about", "ci"}}, {{"errorCode", "NoSuchEntity"}});
  story_.Request("s3:GetObject", 200, {{"about", "a/b"}}, {{"error", "cut short"}});
  story_.Request("s3:HeadBucket", 403, {{"purpose", "ownership_check"}});
  story_.Add("request", {{"action", "GET c"}, {"decision", "allowed"}});
  story_.EndRun();
  EXPECT_THAT(Listed(Read().gaps),
              ElementsAre("s3:GetBucketPolicy gone call-failed x1: NoSuchBucket, HTTP status 404",
                          "iam:GetRole ci call-failed x1: NoSuchEntity, HTTP status 404",
                          "s3:GetObject a/b call-failed x1: HTTP status 200: cut short",
                          "GET c  call-failed x1: no response is recorded"));
  EXPECT_THAT(Page(), Not(HasSubstr("successful call")));
}

TEST_F(FactsTest, OnlyTheSameRequestSucceedingLaterClosesAGap) {
  for (const char* page : {"1", "2"}) story_.Request("logs:Read", 429, {{"requestSha256", page}});
  story_.Request("logs:Read", 200, {{"requestSha256", "1"}});
  EXPECT_THAT(Listed(Read().gaps), ::testing::Contains(HasSubstr("x2: HTTP status 429")));
  story_.Request("logs:Read", 200, {{"requestSha256", "2"}});
  story_.EndRun();
  EXPECT_THAT(Read().gaps, IsEmpty());
  EXPECT_THAT(Listed(Read().overcome), ElementsAre(HasSubstr("x2: HTTP status 429")));
}

TEST_F(FactsTest, FailedExplorationComesAfterRealGaps) {
  story_.Request("logs:Read", 400, {{"about", "typo"}});
  story_.EndRun("script_error");
  story_.StartRun("b.ts");
  story_.Refuse("s3:GetObject");
  story_.Find("half of it");
  story_.EndRun("timeout");
  story_.AddRun("c.ts");
  EXPECT_THAT(Listed(Read().gaps),
              ElementsAre("b.ts  run-failed x1: timeout, exit code 1",
                          HasSubstr("c.ts  run-unfinished"), "s3:GetObject  call-refused x1: no",
                          "logs:Read typo call-failed x1: HTTP status 400 (exploratory)"));
  EXPECT_THAT(Listed(Read().failed_runs),
              ElementsAre("a.ts  run-failed x1: script error, exit code 1"));
}

TEST_F(FactsTest, ALoopOfFailuresDoesNotBuryAnotherGap) {
  for (int i = 0; i < 500; ++i) {
    story_.Request("s3:GetObject", 403, {{"about", absl::StrCat(i)}},
                   {{"errorCode", "AccessDenied"}});
  }
  story_.Request("rds:Describe", 500);
  story_.EndRun();
  const Strings gaps = Listed(Read().gaps);
  ASSERT_EQ(gaps.size(), 27);
  EXPECT_EQ(gaps[25], "s3:GetObject (others) call-failed x475: AccessDenied, too many to list");
  EXPECT_THAT(gaps[26], HasSubstr("rds:Describe"));
}

TEST_F(FactsTest, EachWriteThatMayHaveTakenEffectIsAChange) {
  story_.Request("a:Applied", 200, {{"write", 1}});
  story_.Request("a:Denied", 403, {{"write", 1}});
  story_.Request("a:Crashed", 502, {{"write", 1}});
  story_.Request("a:Lost", 0, {{"write", 1}}, {{"error", "reset"}});
  story_.Request("sts:AssumeRole", 200, {{"write", 1}});
  story_.Request("patch deployments", 200, {{"write", 1}, {"purpose", "dry_run"}});
  story_.Request("a:Read", 200);
  story_.EndRun("script_error");
  const std::string page = Page();
  EXPECT_EQ(Read().changes.size(), 3);
  for (const char* line : {"1, applied:** `a:Applied`", "2, outcome unknown:** `a:Crashed`",
                           "3, outcome unknown:** `a:Lost`", "**3 changes**"}) {
    EXPECT_THAT(page, HasSubstr(line));
  }
  EXPECT_THAT(Listed(Read().gaps), ElementsAre(HasSubstr("a:Denied")));
}

TEST_F(FactsTest, ARefusalIsNoGapOnceItsApprovalWasUsed) {
  for (const char* id : {"A1", "A2"}) story_.Refuse("ecs:Scale", {{"write", 1}, {"approval", id}});
  story_.EndRun();
  story_.StartRun("a.ts");
  story_.UseApproval("A1");
  story_.Request("ecs:Scale", 200, {{"write", 1}, {"approval", "A1"}});
  story_.Add("approval_end", {{"id", "A1"}, {"outcome", "applied"}, {"detail", "done"}});
  story_.Refuse("ecs:Scale", {{"write", 1}, {"approval", "A1"}});  // An SDK's retry.
  story_.UseApproval("A3");
  story_.Add("approval_end", {{"id", "A3"}, {"outcome", "not-sent"}});
  story_.UseApproval("A4");
  story_.Add("approval_end", {{"id", "A4"}, {"outcome", "failed"}, {"detail", "it is locked"}});
  story_.Add("mcp_call", {{"server", "wiki"},
                          {"tool", "edit"},
                          {"approval", "A4"},
                          {"attempts", 1},
                          {"requestSha256", story_.Keep("page=7")}});
  story_.EndRun();
  EXPECT_THAT(Listed(Read().gaps), ElementsAre(HasSubstr("it needed approval A2")));
  EXPECT_THAT(Listed(Read().overcome),
              ElementsAre(HasSubstr("x2: it was not sent, as it needed approval A1")));
  EXPECT_EQ(Read().changes.size(), 2);
  for (const char* text : {"Approved by bob and cy at", "Asked for by ada", "words: It is slow",
                           "See change 1", "2, failed:** `wiki/edit`", "page=7"}) {
    EXPECT_THAT(Page(), HasSubstr(text));
  }
}

TEST_F(FactsTest, AFindingSaysWhereItLookedAndWhatWasKept) {
  story_.Find("early");
  story_.Request("list pods", 200, {{"context", "prod"}}, {{"notKept", "size"}});
  for (int i = 0; i < 2; ++i)
    story_.Request("logs:Read", 200, {{"account", "111122223333"}, {"region", "eu-west-1"}});
  story_.EndRun(
      "ok",
      {{"a.ts", "import { b } from \"./b.js\";"}, {"b.ts", "helper();"}, {"c.ts", "unrelated();"}});
  for (const char* text :
       {"### logs, pods in account 111122223333, eu-west-1; cluster prod (`a.ts`)",
        "Recorded before any successful call", "helper();",
        "Only the digest of 1 reply was kept: it was over the size limit"}) {
    EXPECT_THAT(Page(), HasSubstr(text));
  }
  EXPECT_THAT(Page(), Not(HasSubstr("unrelated")));
}

TEST_F(FactsTest, ARunOfAnEarlierReleaseMayHaveUnmarkedWrites) {
  story_.EndRun();
  EXPECT_THAT(Page(), Not(HasSubstr("may be incomplete")));
  story_.AddRun("old.ts");
  story_.Add("run_start", {});
  EXPECT_THAT(Page(), HasSubstr("may be incomplete"));
  EXPECT_THAT(Listed(Read().gaps), ElementsAre(HasSubstr("run-interrupted")));
}

}  // namespace
}  // namespace sandy::report::facts_test
