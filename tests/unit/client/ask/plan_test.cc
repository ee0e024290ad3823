#include "client/ask/plan.h"

#include <random>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "client/ask/schema.h"

namespace sandy::ask::plan_test {
namespace {

using client::Json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> Check(const std::string& schema, const std::string& value) {
  return Violations(Json::parse(schema), Json::parse(value));
}

TEST(Schema, NamesWhatIsWrongAndWhere) {
  const std::string schema = R"({"type": "object", "required": ["n"], "additionalProperties": false,
    "$defs": {"word": {"type": "string", "pattern": "^[a-z]+$"}},
    "properties": {"n": {"type": "integer", "maximum": 5}, "mode": {"enum": ["a", "b"]},
                   "words": {"type": "array", "items": {"$ref": "#/$defs/word"}},
                   "either": {"oneOf": [{"type": "null"}, {"type": "boolean"}]}}})";
  EXPECT_THAT(Check(schema, R"({"n": 5, "mode": "a", "words": ["x"], "either": null})"), IsEmpty());
  for (const auto& [value, fault] : std::vector<std::pair<std::string, std::string>>{
           {"{}", "args: Missing required property 'n'"},
           {R"({"n": "1"})", "args[n]: Value type not permitted"},
           {R"({"n": 6})", "args[n]: Expected number less than or equal to 5"},
           {R"({"n": 1, "mode": "c"})", "args[mode]: Failed to match against any enum"},
           {R"({"n": 1, "words": ["x", "Y"]})", "args[words][1]: Must match ^[a-z]+$"},
           {R"({"n": 1, "either": 1})", "args[either]: Value type not permitted"},
           {R"({"n": 1, "other": 1})", "'other'"}}) {
    EXPECT_THAT(Check(schema, value), testing::Contains(HasSubstr(fault))) << value;
  }
}

TEST(Schema, WhatCannotBeCheckedPassesAndTheRestStillCounts) {
  for (const char* part :
       {R"({"$ref": "http://127.0.0.1:1/schema.json"})", R"({"$ref": "#/absent"})",
        R"({"$ref": "#/properties/x"})",
        R"({"allOf": [{"$ref": "#/properties/x"}, {"$ref": "#/properties/x"}]})",
        R"j({"pattern": "(?=b)"})j", R"({"pattern": "["})", R"({"not": {"pattern": "\\u0062"}})",
        R"({"oneOf": [{"format": "date"}, {"format": "email"}]})", R"({"required": true})",
        R"({"type": [{"$ref": "#"}]})", R"({"minLength": -1, "multipleOf": 0})", "7"}) {
    const std::string schema =
        absl::StrCat(R"({"required": ["x"], "properties": {"x": )", part, "}}");
    EXPECT_THAT(Check(schema, R"({"x": "a"})"), IsEmpty()) << part;
    EXPECT_THAT(Check(schema, "{}"), ElementsAre(HasSubstr("Missing required"))) << part;
  }
  EXPECT_THAT(Check(R"({"type": "no such type"})", "{}"), IsEmpty());
  EXPECT_THAT(
      Check(R"({"patternProperties": {"^a": {}}, "additionalProperties": false})", R"({"a": 1})"),
      IsEmpty());
}

TEST(Schema, APatternThatWouldBacktrackForEverIsStillApplied) {
  const Json schema = {{"pattern", "^(a+)+$"}};
  EXPECT_THAT(Violations(schema, std::string(30'000, 'a')), IsEmpty());
  EXPECT_THAT(Violations(schema, std::string(30'000, 'a') + "!"),
              ElementsAre(HasSubstr("Must match")));
}

Json RandomJson(std::mt19937& random, int depth) {
  static const std::vector<std::string> words = {"type",
                                                 "properties",
                                                 "items",
                                                 "allOf",
                                                 "anyOf",
                                                 "oneOf",
                                                 "$ref",
                                                 "#",
                                                 "#/items",
                                                 "#/~",
                                                 "required",
                                                 "enum",
                                                 "pattern",
                                                 "object",
                                                 "integer",
                                                 "minimum",
                                                 "const",
                                                 "maxItems",
                                                 "additionalProperties"};
  const auto word = [&random] { return words[random() % words.size()]; };
  const uint32_t kind = random() % (depth > 0 ? 8 : 4);
  if (kind < 4) return Json::array({word(), random() % 3, true, nullptr})[kind];
  Json value = kind == 4 ? Json::array() : Json::object();
  for (uint32_t count = random() % 4; count > 0; --count) {
    (kind == 4 ? value.emplace_back() : value[word()]) = RandomJson(random, depth - 1);
  }
  return value;
}

TEST(Schema, AnyJsonWillDoAsOne) {
  std::mt19937 random(6);
  int refused = 0;
  for (int i = 0; i < 5000; ++i) {
    const Json schema = RandomJson(random, 5);
    refused += Violations(schema, RandomJson(random, 3)).empty() ? 0 : 1;
  }
  EXPECT_GT(refused, 50);
}

const std::vector<CallableTool>& Offers() {
  static const std::vector<CallableTool> offers = {
      {"one", "echo", R"({"inputSchema": {"required": ["text"]}})"},
      {"one", "get-sum", "{}"},
      {"one", "list", "{}"},
      {"two", "list", "{}"}};
  return offers;
}

TEST(Plan, MayComeFencedOrAmongWords) {
  const std::string plan =
      R"({"gather": [{"id": "a", "server": "one", "tool": "echo", "args": {"text": "```"}}]})";
  for (const std::string& reply :
       {plan, "```json\n" + plan + "\n```", "Use {this}:\n```\n" + plan + "\n```\nOr {not}."}) {
    const auto tasks = ReadPlan(reply, Offers());
    ASSERT_TRUE(tasks.ok()) << tasks.status();
    EXPECT_EQ(tasks->at(0).arguments, R"({"text":"```"})");
  }
}

TEST(Plan, IsRefusedWithWordsForTheModel) {
  for (const auto& [reply, fault] : std::vector<std::pair<std::string, std::string>>{
           {"I cannot.", "no JSON object"},
           {"{gather: []}", "not valid JSON"},
           {R"({"gather": []})", "at least one task"},
           {R"({"gather": [{"id": "a", "server": "two", "tool": "echo"}]})",
            "two/echo is not an allowed"},
           {R"({"gather": [{"id": "a", "server": "one", "tool": "echo"}]})",
            "required property 'text'"}}) {
    EXPECT_THAT(Message(ReadPlan(reply, Offers()).status()), HasSubstr(fault));
  }
}

TEST(Plan, FallsBackOnlyOnOneToolNamedInFull) {
  EXPECT_EQ(Fallback("please get-sum.", Offers(), 3, "").tasks.at(0).tool, "get-sum");
  for (const char* goal : {"echo and get-sum", "echoes", "get-sum-2", "list them", "nothing"}) {
    const Plan plan = Fallback(goal, Offers(), 3, "");
    EXPECT_EQ(plan.source, "refused") << goal;
    EXPECT_THAT(plan.tasks, IsEmpty());
  }
}

TEST(Offers, AreOnlyOfReadyToolsAsTheyWerePinned) {
  gather::Inspection inspection;
  v1::McpServerStatus& server = inspection.servers.emplace_back();
  for (const auto state : {v1::McpTool::CHANGED, v1::McpTool::READY, v1::McpTool::REFUSED}) {
    v1::McpTool& tool = *server.add_tools();
    tool.set_name(v1::McpTool::State_Name(state));
    tool.set_state(state);
    tool.set_pinned(R"({"description": "old", "inputSchema": 5})");
    tool.set_current(R"({"description": "new"})");
  }
  const std::vector<CallableTool> offers = CallableToolsOf(inspection);
  ASSERT_EQ(offers.size(), 1);
  EXPECT_EQ(offers[0].tool + offers[0].definition, R"(READY{"description":"old"})");
  inspection.approve_tools = {"REA*"};
  EXPECT_TRUE(CallableToolsOf(inspection).empty());
}

// Endpoint::Of sends nothing.
TEST(Endpoint, FindsTheChatPathFromAnyBase) {
  for (const auto& [base, url] : std::vector<std::pair<std::string, std::string>>{
           {"http://localhost:11434", "http://localhost:11434/v1/chat/completions"},
           {"https://r.openai.azure.com/",
            "https://r.openai.azure.com:443/openai/v1/chat/completions"},
           {"https://r.test/openai/deployments/d?api-version=1",
            "https://r.test:443/openai/deployments/d/chat/completions?api-version=1"},
           {"https://bedrock-runtime.eu-west-1.amazonaws.com",
            "https://bedrock-runtime.eu-west-1.amazonaws.com:443/openai/v1/chat/completions"},
           {"https://model.test/v1/", "https://model.test:443/v1/chat/completions"},
           {"https://model.test/api", "https://model.test:443/api/v1/chat/completions"},
           {"https://model.test/v1beta/openai",
            "https://model.test:443/v1beta/openai/chat/completions"},
           {"https://model.test/d/chat/completions?v=1",
            "https://model.test:443/d/chat/completions?v=1"}}) {
    const absl::StatusOr<Endpoint> endpoint = Endpoint::Of(base, "key", /*offline=*/false);
    ASSERT_TRUE(endpoint.ok()) << endpoint.status();
    EXPECT_EQ(endpoint->origin() + endpoint->chat_path(), url);
  }
}

TEST(Endpoint, OnlyLoopbackGetsAKeyInTheClearOrIsUsedOffline) {
  for (const char* base :
       {"http://127.0.0.1:1", "http://127.9.9.9", "http://[::1]:1", "http://LocalHost"}) {
    EXPECT_TRUE(Endpoint::Of(base, "key", /*offline=*/true).ok()) << base;
  }
  for (const char* base :
       {"http://model.test", "http://127.0.0.1.model.test", "http://localhost.model.test",
        "http://model.test#@127.0.0.1", "http://192.0.2.1"}) {
    EXPECT_TRUE(Endpoint::Of(base, "", /*offline=*/false).ok()) << base;
    EXPECT_THAT(Message(Endpoint::Of(base, "key", false).status()), HasSubstr("use https")) << base;
    EXPECT_THAT(Message(Endpoint::Of(base, "", true).status()), HasSubstr("--offline")) << base;
  }
  for (const char* base : {"http://127.0.0.1@model.test", "file:///v1", "localhost"}) {
    EXPECT_TRUE(absl::IsPermissionDenied(Endpoint::Of(base, "", false).status())) << base;
  }
  EXPECT_FALSE(Endpoint::Of("https://model.test", "key\r\nHost: other", false).ok());
}

}  // namespace
}  // namespace sandy::ask::plan_test
