#include "client/report/excerpt.h"

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/report/markup.h"

namespace sandy::report::excerpt_test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string Shown(const std::string& data, View path = "a.json",
                  Format format = Format::kMarkdown) {
  return Markup::Of(format).Content(ExcerptOfFile(path, data, std::ssize(data)));
}

TEST(Excerpt, RowsBecomeATable) {
  const std::string table = "> | id | n |\n> |---|---|\n> | a, b | 1 |\n> | c | 2 |\n";
  EXPECT_THAT(Shown(R"([{"id":"a, b","n":1},{"id":"c","n":2}])"), HasSubstr(table));
  EXPECT_THAT(Shown("{\"id\":\"a, b\",\"n\":1}\n{\"id\":\"c\",\"n\":2}\n", "a.jsonl"),
              HasSubstr(table));
  EXPECT_THAT(Shown("id,n\r\n\"a, b\",1\r\nc,2\r\n", "a.csv"), HasSubstr(table));
  EXPECT_THAT(Shown(R"({"total":2,"items":[{"id":"a, b","n":1},{"id":"c","n":2}]})"),
              AllOf(HasSubstr(table), HasSubstr("`total`: 2")));
  EXPECT_THAT(Shown(R"({"results":[[{"field":"id","value":"c"},{"field":"n","value":"2"}]]})"),
              HasSubstr("| c | 2 |"));
  // A time among other columns makes no series.
  EXPECT_THAT(Shown(R"([{"born":"2030-01-01","n":1},{"born":"2030-01-02","n":2}])"),
              Not(HasSubstr("Series")));
}

TEST(Excerpt, KnowsTheShapesOfTimeSeries) {
  for (
      const char* data :
      {R"({"data":{"result":[{"metric":{"__name__":"lag"},"values":[[1893456000,"7"],[1893456060,"2"],[1893456120,"NaN"]]}]}})",
       R"({"MetricDataResults":[{"Label":"lag","Timestamps":["2030-01-01T00:01:00Z","2030-01-01T00:00:00Z"],"Values":[2,7]}]})",
       R"({"Label":"max","Datapoints":[{"Timestamp":"2030-01-01 01:00:00+01:00","lag":7,"Unit":"s"},{"Timestamp":"2030-01-01 00:01:00+00:00","lag":2}]})",
       R"([{"ts":1893456000000,"pod":"a","lag":7},{"ts":1893456060000,"pod":"a","lag":2},{"ts":1893456000000,"pod":"b","lag":1},{"ts":1893456060000,"pod":"b","lag":1}])"}) {
    EXPECT_THAT(Shown(data), HasSubstr("lag | 2 | 2 | 7 | 2030-01-01 00:00:00 | 2 |")) << data;
    EXPECT_THAT(Shown(data, "a.json", Format::kHtml),
                HasSubstr(R"(class="s1" points="84,39 708,157")"))
        << data;
  }
}

TEST(Excerpt, AChartOfManyPointsIsSmallAndKeepsASpike) {
  std::string data;
  for (int i = 0; i < 20'000; ++i)
    absl::StrAppend(&data, i == 0 ? "[[" : ",[", 1893456000 + i, ",", i == 9999 ? 80 : 0, "]");
  const std::string html = Shown(data + "]", "a.json", Format::kHtml);
  EXPECT_LT(html.size(), 15'000);
  EXPECT_THAT(html, HasSubstr(" 395,16 "));
}

TEST(Excerpt, SaysWhatItLeavesOut) {
  std::string lines;
  for (int i = 0; i < 100; ++i) absl::StrAppend(&lines, "{\"n\":", i, "}\n");
  EXPECT_THAT(Shown(lines), HasSubstr("The first 12 of 100 rows"));
  EXPECT_THAT(Shown("x" + lines), AllOf(HasSubstr("Cut short."), Not(HasSubstr("30"))));
  EXPECT_THAT(Shown(std::string(100'000, '[')), HasSubstr("Cut short."));
  EXPECT_THAT(Shown(std::string("a\0b", 3)), HasSubstr("not text"));
  EXPECT_THAT(Shown(""), HasSubstr("blank"));
}

}  // namespace
}  // namespace sandy::report::excerpt_test
