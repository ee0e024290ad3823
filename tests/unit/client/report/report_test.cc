#include <sys/stat.h>

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/scratch.h"
#include "tests/unit/client/report/story.h"

namespace sandy::report::report_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

std::string Markdown(const Report& report) { return Story::Render(report, Format::kMarkdown); }

Strings GapsOf(const Report& report) {
  Strings lines;
  for (const Gap& gap : report.gaps()) {
    lines.push_back(absl::StrCat(gap.task, " ", gap.Action(), " ", gap.reason, " x", gap.count,
                                 ": ", gap.detail));
  }
  return lines;
}

TEST(AuditRecord, ComesOnlyFromALineThatMatchesItsHash) {
  const std::string line = Story().Add("evidence", {{"summary", "3 boats"}});
  EXPECT_EQ(AuditRecord::Parse(line)->Text("summary"), "3 boats");
  for (const std::string& bad : Strings{absl::StrReplaceAll(line, {{"3 boats", "4 boats"}}),
                                        line + " ", "", "[]", R"({"seq":1,"uid":1,"data":{}})"}) {
    EXPECT_TRUE(absl::IsDataLoss(AuditRecord::Parse(bad).status())) << bad;
  }
}

TEST(Claim, NeedsARecordThatBacksItsText) {
  Story story;
  story.Answer(0, "a", {"3 boats", "\x1b[2J"});
  story.Add("evidence", {{"summary", "5 nets"}});
  story.Add("report", {{"summary", "5 nets"}, {"resultHashes", Strings{Sha256Hex("5 nets")}}});
  EXPECT_TRUE(Claim::Of(1, story.records[0], "3 boats").ok());
  EXPECT_TRUE(Claim::Of(1, story.records[1], "5 nets").ok());
  EXPECT_FALSE(Claim::Of(1, story.records[0], "4 boats").ok());
  EXPECT_FALSE(Claim::Of(1, story.records[0], "\x1b[2J").ok());
  EXPECT_FALSE(Claim::Of(1, story.records[1], "6 nets").ok());
  EXPECT_FALSE(Claim::Of(1, story.records[2], "5 nets").ok());
}

TEST(Gather, IsInTheOrderOfTasksWhicheverEndedFirst) {
  Story story;
  story.Start(3);
  story.Answer(2, "nets", {"Two lines\n\n\tof nets"});
  story.Fail(1, "tides", "no table\nat line 2");
  story.Answer(0, "boats", {"3 boats, all in", "*one* is late"});
  EXPECT_EQ(absl::StrReplaceAll(Markdown(story.Gathered({.summary = "All is well."})),
                                {{Sha256Hex("boats"), "B"}, {Sha256Hex("nets"), "N"}}),
            R"(# Count the boats

> **Goal:** Count the boats
>
> **Audit session:** `calm-otter` (up to seq 4)
>
> **Generated:** 2030-01-02T03:04:05.678Z
>
> **Report:** `report-1` (Sandy report format 1)

## Summary

**Not a claim.** This is model prose, or the requester's. It has no source, and is not checked.

> All is well.

## Findings

### boats

3 boats, all in [^1]

[^1]: source: `harbour/count`

`*one* is late` [^2]

[^2]: source: `harbour/count`

### nets

>     Two lines
>
>     	of nets
>
> [^3]

[^3]: source: `harbour/count`

## Gaps

- `harbour/count` (task `tides`) — **call failed**: the tool failed: no table (audit seq 3)
  >     at line 2

## Provenance

| Ref | Server | Tool | Args (sha256) | At | Audit seq |
|---|---|---|---|---|---|
| [1] | harbour | count | `B` | 1970-01-02T00:00:00.000Z | 4 |
| [2] | harbour | count | `B` | 1970-01-02T00:00:00.000Z | 4 |
| [3] | harbour | count | `N` | 1970-01-02T00:00:00.000Z | 2 |
)");
}

TEST(Gather, RefusesResultsThatAreNotTheRecords) {
  Story story;
  story.Start(2);
  story.Answer(0, "boats", {"3 boats", "1 raft"});
  story.Fail(1, "tides", "no table");
  using Results = std::vector<v1::GatherResult>;
  const auto error = [&story](void (*change)(Results&)) {
    Results results = story.results;
    change(results);
    return Message(Report::OfGather(story.start, results, {}).status());
  };
  EXPECT_EQ(error([](Results&) {}), "");
  EXPECT_THAT(error([](Results& all) { all.pop_back(); }), HasSubstr("only 1 of the gather's 2"));
  EXPECT_THAT(error([](Results& all) { all[1] = all[0]; }), HasSubstr("not that of a task"));
  EXPECT_THAT(error([](Results& all) { all[0].set_texts(0, "4 boats"); }), HasSubstr("record 2"));
  EXPECT_THAT(error([](Results& all) { all[0].mutable_texts()->RemoveLast(); }),
              HasSubstr("record 2"));
  EXPECT_THAT(error([](Results& all) { all[1].set_detail("the tool failed: all is well"); }),
              HasSubstr("record 3"));
}

TEST(Gather, WithNoPlanAndNoNetworkSaysSo) {
  Story story;
  story.Start(0, "Count", {{"planError", "the model gave no plan"}, {"offline", int64_t{1}}});
  const Report report = story.Gathered();
  EXPECT_THAT(GapsOf(report),
              ElementsAre("plan sandy/derive-plan call-failed x1: the model gave no plan"));
  EXPECT_THAT(Markdown(report), HasSubstr("## Findings\n\n**No data could be retrieved.**"));
  EXPECT_THAT(Markdown(report), HasSubstr("the network was off"));
}

TEST(Session, GroupsCallsAndMakesGapsOfAllThatFailed) {
  Story story;
  story.Add("session_create", {});
  story.Add("evidence", {{"summary", "of an earlier session"}}, "r0");
  story.Add("session_create", {});
  story.Add("run_start", {{"script", "a.ts"}}, "r1");
  story.Add("evidence", {{"summary", "early"}}, "r1");
  story.Add("run_start", {}, "r2");
  for (int i = 0; i < 2; ++i) {
    story.Request("r1", "s3:ListBuckets", 200);
    story.Add("request", {{"action", "s3:PutObject"}, {"decision", "refused"}, {"reason", "no"}},
              "r1");
  }
  story.Add("mcp_call", {{"server", "a"}, {"tool", "b"}, {"resultHashes", Strings{"x"}}}, "r1");
  story.Add("evidence", {{"summary", "backed"}}, "r1");
  story.Add("run_end", {{"outcome", "script_error"}, {"exitCode", int64_t{3}}}, "r1");
  story.Request("r2", "GET a", 403);
  story.Request("r2", "GET b", 200, "cut short");
  story.Add("mcp_call",
            {{"server", "a"}, {"tool", "c"}, {"reason", "empty-result"}, {"error", "none"}}, "r2");
  story.Add("request", {{"action", "GET c"}, {"decision", "allowed"}}, "r2");
  story.Add("evidence", {{"summary", " "}}, "r2");

  const Report report = story.Investigated();
  Strings claims;
  for (const Claim& claim : report.claims()) {
    const Citation& citation = report.expected().citations[claim.ref() - 1];
    claims.push_back(absl::StrCat(claim.text(), "; ", Flatten(citation.row[3]), "; ",
                                  citation.caveat.empty() ? "" : citation.caveat[0].text));
  }
  EXPECT_THAT(claims,
              ElementsAre("early; s3:ListBuckets ×2, a/b ×1; Recorded before any successful call.",
                          "backed; s3:ListBuckets ×2, a/b ×1; ",
                          "(no summary); none; No successful call."));
  EXPECT_THAT(GapsOf(report),
              ElementsAre("r2 (snippet) run-unfinished x1: no end is recorded",
                          "r1 s3:PutObject call-refused x2: no",
                          "r1 a.ts run-failed x1: script error, exit code 3",
                          "r2 GET a call-failed x1: HTTP status 403",
                          "r2 GET b call-failed x1: cut short", "r2 a/c empty-result x1: none",
                          "r2 GET c call-failed x1: no response is recorded"));
}

class SessionFilesTest : public ::testing::Test {
 protected:
  SessionFilesTest() {
    story_.Add("session_create", {});
    story_.Add("evidence",
               {{"id", "E1"},
                {"summary", "3 boats"},
                {"hypotheses", Strings{"H1", "H9"}},
                {"dataFile", "boats.json"},
                {"dataSha256", Sha256Hex("[3]")},
                {"dataBytes", int64_t{3}}},
               "r1");
    output_.Write("boats.json", "[3]");
  }

  Report Made() const { return story_.Investigated(output_.path()); }

  Story story_;
  Scratch output_;
};

TEST_F(SessionFilesTest, HypothesesListTheirEvidence) {
  output_.Write("hypotheses.json",
                "\xEF\xBB\xBF"
                R"({"investigation": "Who is late?", "hypotheses": [
    {"id": "H1", "statement": "Fog", "status": "confirmed", "role": "primary"},
    {"id": "H2", "statement": 7}, {"id": "H1"}, null]})");
  const std::string text = Markdown(Made());
  EXPECT_THAT(text, HasSubstr("# Who is late?\n"));
  EXPECT_THAT(text, HasSubstr("- `H1` (confirmed, primary): Fog — evidence: [1]\n"
                              "- `H2`: not stated — **no evidence**\n"
                              "- `H9`: not stated — evidence: [1]\n"));
  EXPECT_THAT(Made().notes(), ElementsAre(HasSubstr("2 entries with no id or a repeated one")));
}

TEST_F(SessionFilesTest, ABadHypothesesFileIsANote) {
  EXPECT_THAT(Made().notes(), IsEmpty());
  for (const std::string& text :
       Strings{"{", "[]", R"({"hypotheses":1})", std::string(9999, '[')}) {
    output_.Write("hypotheses.json", text);
    EXPECT_THAT(Made().notes(), ElementsAre(HasSubstr("is not a JSON object")));
  }
  const std::string path = output_.Write("hypotheses.json", std::string(kMiB + 1, ' '));
  EXPECT_THAT(Made().notes(), ElementsAre(HasSubstr("larger than 1 MiB")));

  std::filesystem::remove(path);
  std::filesystem::create_symlink(
      output_.Write("private", R"({"investigation":"secret","hypotheses":[]})"), path);
  EXPECT_THAT(Made().notes(), ElementsAre(HasSubstr("is a symlink")));
  EXPECT_THAT(Markdown(Made()), Not(HasSubstr("secret")));

  std::filesystem::remove(path);
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_THAT(Made().notes(), ElementsAre(HasSubstr("special file")));
}

TEST_F(SessionFilesTest, TheLedgerFileAddsNoClaim) {
  output_.Write("evidence.jsonl", R"({"id":"E1","summary":"3 boats"})");
  EXPECT_THAT(Made().notes(), IsEmpty());
  output_.Write("evidence.jsonl", "{\"id\":\"E1\",\"summary\":\"a whale\"}\n\njunk\n");
  EXPECT_THAT(Made().notes(), ElementsAre(HasSubstr("2 entries that the audit log lacks")));
  EXPECT_THAT(Markdown(Made()), Not(HasSubstr("whale")));
}

TEST_F(SessionFilesTest, AChangedDataFileIsMarked) {
  EXPECT_THAT(Markdown(Made()), Not(HasSubstr("Data file changed")));
  output_.Write("boats.json", "[4]");
  EXPECT_THAT(Markdown(Made()), HasSubstr("Data file changed"));
  std::filesystem::remove(output_ / "boats.json");
  EXPECT_THAT(Markdown(Made()), HasSubstr("Data file changed"));
}

TEST(Destination, StaysInsideItsFolder) {
  const std::vector<std::pair<std::string, std::string>> allowed = {
      {"a.md", "a.md"}, {"./b/../c/d.HTM", "c/d.HTM"}, {"/top/out/..a.markdown", "..a.markdown"}};
  for (const auto& [name, inside] : allowed) {
    EXPECT_EQ(Destination::Inside("/top/./out/", name).value().name(), inside);
  }
  for (const std::string& name :
       Strings{"", "../a.md", "b/../../a.md", "/top/out-2/a.md", "/a.md", "a.pdf", "a", ".md",
               "a.md/", "a\n.md", "\xff.md", std::string(300, 'a') + ".md"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(Destination::Inside("/top/out", name).status())) << name;
  }
  EXPECT_EQ(Destination::At("/a/../b.html").value().folder(), "/a/..");
  EXPECT_EQ(Destination::At("b.html").value().format(), Format::kHtml);
}

TEST(Publish, LeavesNoFileIfItCannotBeRecordedAndFollowsNoLink) {
  const Scratch scratch;
  Story story;
  story.Start(0);
  const auto publish = [&](const std::string& name) {
    return Publish(client::Daemon(scratch / "no-daemon"), story.Gathered(),
                   Destination::Inside(scratch / "out", name).value())
        .status();
  };
  EXPECT_THAT(Message(publish("a.md")), HasSubstr("record it in the audit log"));
  EXPECT_TRUE(std::filesystem::is_empty(scratch / "out"));
  std::filesystem::create_directory_symlink(scratch.path(), scratch / "out/up");
  EXPECT_THAT(Message(publish("up/a.md")), HasSubstr("symlink"));
}

}  // namespace
}  // namespace sandy::report::report_test
