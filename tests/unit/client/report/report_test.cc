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

std::string Markdown(const Report& report) {
  return report.Render(Format::kMarkdown, Story::kId, Story::kNow).value();
}

TEST(AuditRecord, ComesOnlyFromALineThatMatchesItsHash) {
  Story story;
  story.StartRun("a.ts");
  const std::string line = story.Add("evidence", {{"summary", "3 boats"}});
  EXPECT_EQ(AuditRecord::Parse(line)->Text("summary"), "3 boats");
  for (const std::string& bad : Strings{absl::StrReplaceAll(line, {{"3 boats", "4 boats"}}),
                                        line + " ", "", "[]", R"({"seq":1,"uid":1,"data":{}})"}) {
    EXPECT_TRUE(absl::IsDataLoss(AuditRecord::Parse(bad).status())) << bad;
  }
}

TEST(Gather, IsInTheOrderOfTasksWhicheverEndedFirst) {
  Story story;
  story.StartGather(3);
  story.Answer(2, "nets", {"Two lines\n\n\tof nets"});
  story.Fail(1, "tides", "no table\nat line 2");
  story.Answer(0, "boats", {"3 boats, all in", "*one* is late"});
  EXPECT_EQ(absl::StrReplaceAll(Markdown(story.Reported({.summary = "All is well."})),
                                {{Sha256Hex("boats"), "B"}, {Sha256Hex("nets"), "N"}}),
            R"(# Count the boats

> **Goal:** Count the boats
>
> **Session:** `calm-otter`, of user ada
>
> **Generated:** 2030-01-02T03:04:05.678Z
>
> **Report:** `report-1` (Sandy report format 2)

3 findings, no changes and 1 gap.

## Summary

**Not a claim.** This is model prose, or the requester's. Sandy does not check it.

> All is well.

## Findings

### boats

3 boats, all in [^1]

[^1]: source: `harbour/count`

> **Arguments**
>
>     {"port":"north"}

`*one* is late` [^2]

[^2]: source: `harbour/count`

### nets

>     Two lines
>
>     	of nets
>
> [^3]

[^3]: source: `harbour/count`

> **Arguments**
>
>     {"port":"north"}

## Gaps

- `harbour/count` (task `tides`) — **call failed**: the tool failed (audit seq 3)

>     no table
>     at line 2

## Provenance

`sandyctl report verify` checks this report against the receipts that its host signed. The title is the author's, as is any section that says so.

| Ref | Server | Tool | Args (sha256) | At | Audit seq |
|---|---|---|---|---|---|
| [1] | harbour | count | `B` | 1970-01-02T00:00:00.000Z | 4 |
| [2] | harbour | count | `B` | 1970-01-02T00:00:00.000Z | 4 |
| [3] | harbour | count | `N` | 1970-01-02T00:00:00.000Z | 2 |
)");
}

TEST(Gather, RefusesResultsThatAreNotTheRecords) {
  Story story;
  story.StartGather(2);
  story.Answer(0, "boats", {"3 boats", "1 raft"});
  EXPECT_THAT(Message(story.TryReport().status()), HasSubstr("not all of the gather's tasks"));
  story.Fail(1, "tides", "no table");
  EXPECT_EQ(story.Reported().gaps().at(0).detail, "the tool failed: no table");
  story.results[1].set_detail("the tool failed: all is well");
  EXPECT_THAT(Message(story.TryReport().status()), HasSubstr("record 3"));
  story.results[0].set_texts(0, "4 boats");
  EXPECT_THAT(Message(story.TryReport().status()), HasSubstr("record 2"));
}

TEST(Gather, WithNoPlanAndNoNetworkSaysSo) {
  Story story;
  story.StartGather(0, "Count", {{"planError", "the model gave no plan"}, {"offline", int64_t{1}}});
  const Report report = story.Reported();
  EXPECT_THAT(
      Markdown(report),
      HasSubstr("`sandy/derive-plan` (task `plan`) — **call failed**: the model gave no plan"));
  EXPECT_THAT(Markdown(report), HasSubstr("## Findings\n\n**No data could be retrieved.**"));
  EXPECT_THAT(Markdown(report), HasSubstr("the network was off"));
}

class SessionFilesTest : public ::testing::Test {
 protected:
  SessionFilesTest() {
    story_.StartRun("a.ts");
    story_.Find("3 boats", "boats.json", "[3]", {{"hypotheses", Strings{"H1", "H9"}}});
    story_.EndRun();
  }

  Report Made() { return story_.Reported(); }

  Story story_;
  const Scratch& output_ = story_.output;
};

TEST_F(SessionFilesTest, HypothesesListTheirEvidence) {
  output_.Write("hypotheses.json",
                "\xEF\xBB\xBF"
                R"({"investigation": "Who is late?", "hypotheses": [
    {"id": "H1", "statement": "Fog", "status": "confirmed", "role": "primary"},
    {"id": "H2", "statement": 7}, {"id": "H1"}, null]})");
  const std::string text = Markdown(Made());
  EXPECT_THAT(text, HasSubstr("# Who is late?\n"));
  EXPECT_THAT(text, HasSubstr("> - `H1` (confirmed, primary): Fog — evidence: [[1]](#finding-1)\n"
                              "> - `H2`: not stated — **no evidence**\n"
                              "> - `H9`: not stated — evidence: [[1]](#finding-1)\n"));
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
  EXPECT_THAT(Made().notes(), ElementsAre(HasSubstr("2 entries that the receipts lack")));
  EXPECT_THAT(Markdown(Made()), Not(HasSubstr("whale")));
}

TEST_F(SessionFilesTest, AChangedDataFileIsMarked) {
  EXPECT_THAT(Markdown(Made()), Not(HasSubstr("Data file changed")));
  output_.Write("boats.json", "[4]");
  EXPECT_THAT(Markdown(Made()), HasSubstr("Data file changed"));
  std::filesystem::remove(output_ / "boats.json");
  EXPECT_THAT(Markdown(Made()), HasSubstr("Data file changed"));
}

TEST_F(SessionFilesTest, DataThatLooksLikeASecretIsNotShown) {
  const std::string token = "ghp_" + RandomHex(18);
  story_.Find("a token", "token.txt", token);
  const std::string text = Markdown(Made());
  EXPECT_THAT(text, HasSubstr("it holds what looks like a secret"));
  EXPECT_THAT(text, Not(HasSubstr(token)));
  EXPECT_THAT(story_.Problems(text), IsEmpty());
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
  story.StartGather(0);
  const auto publish = [&](const std::string& name) {
    return Publish(client::Daemon(scratch / "no-daemon"), story.Reported(),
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
