// What the tools for MCP servers add: lists of objects as arguments, and results that are cut to
// fit.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "lib/mcp/parameters.h"
#include "mcp-shim/inline_result.h"

namespace sandy::shim::gather_call_test {
namespace {

using mcp::Arguments;
using mcp::Json;
using testing::HasSubstr;
using Type = mcp::Parameter::Type;

absl::StatusOr<Arguments> Parse(const Json& tasks) {
  return Arguments::Parse(
      {{.name = "tasks",
        .type = Type::kObjects,
        .members = {{.name = "id", .required = true}, {.name = "args", .type = Type::kAnyObject}}}},
      {{"tasks", tasks}});
}

TEST(ObjectLists, MayBeStringsAtAnyLevel) {
  const Json args = {{"n", "1"}, {"empty", nullptr}};
  const Json task = {{"id", "a"}, {"args", args}};
  for (const Json& tasks :
       {Json::array({task}), Json(Json::array({task}).dump()), Json::array({task.dump()}),
        Json::array({{{"id", "a"}, {"args", args.dump()}}})}) {
    const absl::StatusOr<Arguments> parsed = Parse(tasks);
    ASSERT_TRUE(parsed.ok()) << parsed.status();
    EXPECT_EQ(parsed->Objects("tasks").at(0).String("id"), "a");
    EXPECT_EQ(parsed->Objects("tasks").at(0).String("args"), args.dump());
  }
}

TEST(ObjectLists, FaultsNameTheirItem) {
  EXPECT_THAT(Message(Parse(Json::parse(R"([{"id": "a"}, {"args": [], "ids": 1}, 5])")).status()),
              testing::AllOf(HasSubstr(R"("tasks[1].id" is required)"),
                             HasSubstr(R"("tasks[1].args" must be an object)"),
                             HasSubstr(R"("tasks[1].ids" is unknown)"),
                             HasSubstr(R"("tasks[2]" must be an object, not 5)")));
  EXPECT_THAT(Message(Parse("a").status()), HasSubstr("an array of objects with id, args"));
}

Json Findings(const std::vector<size_t>& sizes) {
  Json result = {{"claims", Json::array()}, {"gaps", Json::array({{{"detail", "down"}}})}};
  for (const size_t size : sizes) result["claims"].push_back({{"text", std::string(size, 'x')}});
  return result;
}

TEST(InlineResult, LosesRepetitionsBeforeClaims) {
  Json result = Findings({15'000});
  result["reportContent"] = std::string(15'000, 'r');
  EXPECT_FALSE(FitFindings(result));
  EXPECT_EQ(result["claims"], Findings({15'000})["claims"]);
  EXPECT_EQ(result["omittedFields"], Json::array({"reportContent"}));
}

TEST(InlineResult, CutsOnlyTheLongestAndMarksThem) {
  Json result = Findings({1000, 4'000'000});
  EXPECT_TRUE(FitFindings(result));
  EXPECT_LE(result.dump().size(), kInlineResultBytes);
  EXPECT_EQ(result["claims"][0], Findings({1000})["claims"][0]);
  EXPECT_EQ(result["claims"][1]["cutFromBytes"], 4'000'000);
  EXPECT_GT(result["claims"][1]["text"].get<std::string>().size(), 15'000);
}

TEST(InlineResult, CountsTheClaimsThatItLeavesOutAndKeepsTheGap) {
  Json result = Findings(std::vector<size_t>(10'000, 500));
  EXPECT_TRUE(FitFindings(result));
  EXPECT_LE(result.dump().size(), kInlineResultBytes);
  EXPECT_EQ(result["claims"].size() + result["omittedClaims"].get<size_t>(), 10'000);
  EXPECT_EQ(result["gaps"].size(), 1);
}

TEST(InlineResult, AStatusKeepsEveryToolsName) {
  const Json tool = {
      {"name", "t"}, {"description", std::string(900, 'd')}, {"inputSchema", Json::object()}};
  Json status;
  status["mcp"]["servers"][0]["tools"] = Json(2, tool);
  EXPECT_FALSE(FitStatus(status));
  status["mcp"]["servers"][0]["tools"] = Json(100, tool);
  EXPECT_TRUE(FitStatus(status));
  EXPECT_LE(status.dump().size(), kInlineResultBytes);
  EXPECT_EQ(status["mcp"]["servers"][0]["tools"].at(99)["name"], "t");
}

}  // namespace
}  // namespace sandy::shim::gather_call_test
