#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/views/execution_view.h"
#include "client/views/search.h"
#include "client/views/snippet_result.h"
#include "lib/base/text.h"

namespace sandy::client::executions_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

v1::Output Chunk(v1::Output::Stream stream, const std::string& data) {
  v1::Output output;
  output.set_stream(stream);
  output.set_data(data);
  return output;
}

// Chunks end inside characters and escapes, and the poller looks while more is still to come.
TEST(Pager, APollerReadsEverythingOnce) {
  const std::vector<std::string> parts = {"a", "é", "€", "😀", "\n", "\r\n", "\x1b[31m", "\xff"};
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::array<std::string, 2> printed;
    for (int i = 0; i < 80; ++i) printed[random() % 2] += parts[random() % parts.size()];
    printed[0] += "\xF0\x9F";
    std::vector<v1::Output> chunks;
    for (auto rest = printed; !rest[0].empty() || !rest[1].empty();) {
      const size_t stream = random() % 2;
      const size_t size = 1 + random() % 9;
      chunks.push_back(Chunk(stream == 0 ? v1::Output::STDOUT : v1::Output::STDERR,
                             rest[stream].substr(0, size)));
      rest[stream].erase(0, size);
    }

    std::array<std::string, 2> read;
    OutputPage page;
    for (size_t arrived = 0; arrived < chunks.size() || page.truncated();) {
      arrived = std::min(arrived + random() % 5, chunks.size());
      Pager pager({page.out.next_offset, page.err.next_offset}, 7);
      for (size_t i = 0; i < arrived; ++i) pager.Add(chunks[i]);
      page = pager.Finish(/*ended=*/arrived == chunks.size());
      ASSERT_LE(std::max(page.out.text.size(), page.err.text.size()), 7);
      ASSERT_EQ(page.both, ToValidUtf8(page.both));
      read[0] += page.out.text;
      read[1] += page.err.text;
    }
    ASSERT_EQ(read[0], StripEscapes(printed[0])) << seed;
    ASSERT_EQ(read[1], StripEscapes(printed[1])) << seed;
  }
}

OutputPage PageFrom(const OutputOffsets& from, size_t max_bytes,
                    const Pager::LineListener& on_line = nullptr) {
  Pager pager(from, max_bytes, on_line);
  pager.Add(Chunk(v1::Output::STDERR, "early\n"));
  pager.Add(Chunk(v1::Output::STDOUT, "é😀x\n\nen"));
  pager.Add(Chunk(v1::Output::STDERR, "oh\n"));
  pager.Add(Chunk(v1::Output::STDOUT, "d"));
  return pager.Finish(/*ended=*/true);
}

TEST(Pager, CountsAsJavaScriptDoes) {
  std::vector<std::string> lines;
  const OutputPage page = PageFrom(
      {.out = 3}, 100, [&](auto /*stream*/, absl::string_view line) { lines.emplace_back(line); });
  EXPECT_EQ(page.both, "x\n\nenoh\nd");
  EXPECT_EQ(page.out.length, 9);
  EXPECT_EQ(page.out.next_offset, 9);
  EXPECT_EQ(page.lines, 5);
  EXPECT_THAT(lines, ElementsAre("early", "é😀x", "", "oh", "end"));
  EXPECT_EQ(PageFrom({.out = 2}, 100).out.text, "😀x\n\nend");
  EXPECT_EQ(PageFrom({.out = 50}, 100).both, "");
}

TEST(Pager, StderrFollowsStdoutsOffsetUnlessItHasItsOwn) {
  EXPECT_EQ(PageFrom({}, 100).err.text, "early\noh\n");
  EXPECT_EQ(PageFrom({.out = 8}, 100).err.text, "oh\n");
  EXPECT_EQ(PageFrom({.out = 9}, 100).err.text, "");
  EXPECT_EQ(PageFrom({.out = 9, .err = 2}, 100).err.text, "rly\noh\n");
  // Each has its own room.
  EXPECT_EQ(PageFrom({}, 4).both, "earlé");
}

Execution Ended(v1::RunResult::Outcome outcome) {
  Execution execution = {.page = {.out = {.text = "hi\n"}, .both = "hi\n"}, .max_bytes = 20};
  v1::Run& run = execution.report.run;
  run.set_id("ID");
  run.set_finished_at_ms(12);
  run.mutable_result()->set_outcome(outcome);
  return execution;
}

TEST(Views, TextAndStructureEachSayEverything) {
  Execution execution = Ended(v1::RunResult::OK);
  execution.report.account = "111122223333";
  execution.report.warnings = {"a warning"};
  execution.report.run.set_region("eu-west-1");
  v1::RunResult& result = *execution.report.run.mutable_result();
  result.mutable_snippet()->set_returned("\x1b[2Jthe value" + std::string(50, '.'));
  result.mutable_saved()->set_name("a.ts");
  result.add_kubernetes_contexts("staging");
  result.add_refusals()->set_action("s3:DeleteBucket");
  EXPECT_THAT(ExecuteView(execution).text,
              StartsWith("Execution successful [cached: a.ts] (12ms)\n\nOutput:\nhi\n"));
  for (const auto show : {ExecuteView, StreamView, TestView, StatusView}) {
    const View view = show(execution);
    for (const std::string& text : {view.text, DumpJson(view.json)}) {
      for (const char* fact :
           {"111122223333", "a warning", "eu-west-1", "the value", "returnValueOffset 20", "a.ts",
            "staging", "s3:DeleteBucket", "outcome"}) {
        EXPECT_THAT(text, HasSubstr(fact));
      }
      EXPECT_THAT(text, ::testing::Not(HasSubstr("[2J")));
    }
  }
}

TEST(Views, TestsThatWereNotReachedAreNoSuccess) {
  Execution execution = Ended(v1::RunResult::OK);
  execution.report.run.set_is_test(true);
  v1::SnippetResult& result = *execution.report.run.mutable_result()->mutable_snippet();
  result.add_tests()->set_passed(true);
  result.set_tests_declared(1);
  EXPECT_EQ(TestView(execution).json["success"], true);
  result.set_tests_declared(3);
  Json json = TestView(execution).json;
  EXPECT_EQ(json["success"], false);
  EXPECT_EQ(DumpJson(json["summary"]), R"({"total":3,"passed":1,"failed":0,"skipped":2})");
  EXPECT_EQ(json["error"], "The script ended before its tests did");
}

TEST(Views, AListSaysWhatItLeavesOut) {
  v1::ListRunsResponse listed;
  EXPECT_EQ(ListView(listed).text, "No executions found.");
  v1::Run& run = *listed.add_runs();
  run.set_id("ID");
  run.set_preview("a\n  b\x1b[0m");
  listed.set_total(1);
  listed.set_unfinished(1);
  EXPECT_EQ(ListView(listed).text, "Found 1 execution(s):\n\n• ID [pending]: a b");
  listed.set_total(5);
  EXPECT_EQ(ListView(listed).json["message"], "Only the newest 1 of 5 are shown.");
  listed.set_unfinished(3);
  EXPECT_THAT(ListView(listed).text, HasSubstr("2 of the others have not finished"));
}

TEST(Views, APreviewIsOneLineOfAHundredCharacters) {
  std::string accents;
  for (int i = 0; i < 96; ++i) accents += "é";
  v1::ListRunsResponse listed;
  listed.add_runs()->set_preview("\xEF\xBB\xBF\n a\n\n\tb " + accents + "cut");
  EXPECT_EQ(ListView(listed).json["executions"][0]["codePreview"], "a b " + accents);
  EXPECT_EQ(PreviewLine(listed.runs(0)), "a b " + accents);
}

TEST(SearchReport, LeavesOutEmptyFieldsAndUnknownFacets) {
  SearchReport report;
  report.response.set_total_matches(2);
  v1::SearchHit& hit = *report.response.add_hits();
  hit.set_document_type("type");
  hit.add_parameters()->set_name("spec\x1b[0m");
  for (const char* field : {"library", "colour"}) {
    v1::Facet& facet = *report.response.add_facets();
    facet.set_field(field);
    facet.set_value("uvu\x1b[0m");
    facet.set_count(2);
  }
  Json json = ToJson(report);
  EXPECT_EQ(
      DumpJson(json["results"][0]),
      R"({"documentType":"type","properties":[{"name":"spec","optional":false}],"allowed":false})");
  EXPECT_EQ(DumpJson(json["facets"]), R"({"documentType":{},"library":{"uvu":2},"category":{}})");
  const std::string paging = "Found 2 matches; showing 1 to 1. More are at offset 1.";
  EXPECT_EQ(Summary(report),
            paging + " For a later hit's details, search for its name or set a limit.");
  hit.set_example("let spec: Spec;");
  EXPECT_EQ(Summary(report), paging);
}

}  // namespace
}  // namespace sandy::client::executions_test
