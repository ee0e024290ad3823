#include "client/gather/request.h"

#include <bit>
#include <cmath>
#include <random>

#include <absl/strings/numbers.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "client/gather/canonical.h"
#include "client/gather/view.h"
#include "lib/base/limits.h"

namespace sandy::gather::request_test {
namespace {

using client::Json;
using testing::HasSubstr;

std::string Canonical(const std::string& text) {
  const absl::StatusOr<std::string> canonical = CanonicalJson(Json::parse(text));
  return canonical.ok() ? *canonical : Message(canonical.status());
}

TEST(CanonicalJson, SortsKeysAtEveryDepthAndKeepsTheOrderOfArrays) {
  EXPECT_EQ(
      Canonical(R"({ "b": [3, {"z": null, "a": true}], "a": {}, "10": [], "9": "\u0007\n/" })"),
      R"({"10":[],"9":"\u0007\n/","a":{},"b":[3,{"a":true,"z":null}]})");
}

TEST(CanonicalJson, SortsByUtf16) {
  EXPECT_EQ(Canonical(R"({"\uff21":1,"\ud83d\ude00":2,"é":3,"z":4})"),
            "{\"z\":4,\"é\":3,\"😀\":2,\"Ａ\":1}");
}

TEST(CanonicalJson, WritesNumbersAsJavaScriptDoes) {
  EXPECT_EQ(
      Canonical("[1.0, -0.0, 1e2, 1.50, -12.25, 1e20, 1e21, 1.5e300, 0.000001, 1.2e-7, 5e-324]"),
      "[1,0,100,1.5,-12.25,100000000000000000000,1e+21,1.5e+300,0.000001,1.2e-7,5e-324]");
}

TEST(CanonicalJson, RefusesAnIntegerThatWouldChange) {
  EXPECT_EQ(Canonical("9007199254740992"), "9007199254740992");
  EXPECT_THAT(Canonical("9007199254740993"),
              HasSubstr("as 9007199254740992; write it as a string"));
}

TEST(CanonicalJson, EveryNumberReadsBackAsItself) {
  std::mt19937_64 random(6);
  for (int i = 0; i < 20'000; ++i) {
    const double number = i % 2 == 0 ? std::bit_cast<double>(random())
                                     : static_cast<double>(random()) / std::pow(10, i % 31);
    if (!std::isfinite(number)) continue;
    double read = 0;
    ASSERT_TRUE(absl::SimpleAtod(CanonicalJson(number).value(), &read));
    ASSERT_EQ(read, number);
  }
}

Json Valid() {
  return Json::parse(R"({"goal": "g", "gather": [
    {"id": "a", "server": "s", "tool": "t", "args": {"y": 1, "x": 2}, "description": "d"},
    {"id": "b", "server": "s", "tool": "t"}], "report": {"title": "T", "file": "f.md"}})");
}

TEST(Request, HasCanonicalArgumentsWhichDefaultToNone) {
  const absl::StatusOr<Request> request = ParseRequest(Valid());
  ASSERT_TRUE(request.ok()) << request.status();
  EXPECT_EQ(request->tasks[0].arguments, R"({"x":2,"y":1})");
  EXPECT_EQ(request->tasks[1].arguments, "{}");
  EXPECT_EQ(request->file, "f.md");
  EXPECT_EQ(ParseRequest(ToJson(*request))->tasks[0].arguments, request->tasks[0].arguments);
}

TEST(Request, EachFaultIsNamed) {
  const std::vector<std::tuple<std::string, Json, std::string>> cases = {
      {"", Json::array(), "the top level: must be an object"},
      {"/extra", 1, "extra: unknown key"},
      {"/goal", nullptr, "goal: is missing"},
      {"/goal", " \n", "goal: is blank"},
      {"/goal", std::string(kMaxGoalBytes + 1, 'x'), "goal: has 4001 bytes"},
      {"/gather", Json::array(), "gather: needs at least one task"},
      {"/gather", Json(kMaxGatherTasks + 1, Valid()["gather"][0]), "the limit is 100"},
      {"/gather/1/id", "a", "gather[1].id: duplicate task id \"a\""},
      {"/gather/1/id", "b\nreport: x", "gather[1].id: must have no control characters"},
      {"/gather/1/tool", std::string(kMaxTaskNameBytes + 1, 't'), "gather[1].tool: has 129 bytes"},
      {"/gather/1/server", 5, "gather[1].server: must be a string"},
      {"/gather/0/arguments", Json::object(), "gather[0].arguments: unknown key"},
      {"/gather/0/args", "{}", "gather[0].args: must be an object"},
      {"/gather/0/args/x", std::string(kMaxToolArgumentBytes, 'x'), "gather[0].args: has 2048"},
      {"/report/path", "x", "report.path: unknown key"},
  };
  for (const auto& [pointer, value, fault] : cases) {
    Json document = Valid();
    document[Json::json_pointer(pointer)] = value;
    const absl::Status status = ParseRequest(document).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << pointer;
    EXPECT_THAT(Message(status), HasSubstr(fault));
  }
}

TEST(IndentUntrusted, NoLineOfTheTextStartsAsTheListingsDo) {
  EXPECT_EQ(IndentUntrusted("one\r\n  report: x\rtwo\x1b[2J\n"),
            "one\n        |   report: x\\u000dtwo\\u001b[2J");
}

}  // namespace
}  // namespace sandy::gather::request_test
