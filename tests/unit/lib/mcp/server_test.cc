#include "lib/mcp/server.h"

#include <condition_variable>
#include <deque>
#include <random>
#include <set>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace sandy::mcp::server_test {
namespace {

using ::testing::HasSubstr;
using Type = Parameter::Type;

Tool EchoTool() {
  return {.name = "echo",
          .aliases = {"repeat"},
          .parameters = {{.name = "text", .required = true},
                         {.name = "port", .type = Type::kInteger, .maximum = 65535},
                         {.name = "force", .type = Type::kBoolean},
                         {.name = "list", .type = Type::kStrings},
                         {.name = "mode", .choices = {"a", "b"}},
                         {.name = "modes", .type = Type::kStrings, .choices = {"a", "b"}},
                         {.name = "but",
                          .type = Type::kObject,
                          .members = {{.name = "list", .type = Type::kStrings}}}},
          .handler = [](const Arguments& arguments, Call& /*call*/) {
            if (arguments.Has("modes")) return ToolResult::Of(arguments.Strings("modes"));
            if (arguments.Has("but.list")) return ToolResult::Of(arguments.Strings("but.list"));
            return ToolResult::Of({{"text", arguments.String("text")},
                                   {"port", arguments.Integer("port")},
                                   {"force", arguments.Boolean("force")},
                                   {"list", arguments.Strings("list")}});
          }};
}

// Reports that it has begun, then lasts until it is stopped.
Tool WaitTool() {
  return {.name = "wait", .handler = [](const Arguments& /*arguments*/, Call& call) {
            call.Progress("begun");
            std::mutex mutex;
            std::unique_lock lock(mutex);
            std::condition_variable_any().wait(lock, call.stop_token(), [] { return false; });
            call.Progress("stopping");
            return ToolResult::Of({{"stopped", true}});
          }};
}

Json Request(const Json& id, const std::string& method, const Json& params = Json::object()) {
  return {{"jsonrpc", "2.0"}, {"id", id}, {"method", method}, {"params", params}};
}

Json Wait(const Json& id) {
  return Request(id, "tools/call", {{"name", "wait"}, {"_meta", {{"progressToken", id}}}});
}

Json Cancel(const Json& id) {
  return {
      {"jsonrpc", "2.0"}, {"method", "notifications/cancelled"}, {"params", {{"requestId", id}}}};
}

class Conversation : public ::testing::Test {
 protected:
  void SetUp() override {
    server_.emplace(Service{.name = "test",
                            .tools = {EchoTool(), WaitTool()},
                            .resources = {{.uri = "t://a.md", .text = "A"}}},
                    [this](const Json& message) {
                      const std::lock_guard lock(mutex_);
                      sent_.push_back(message);
                      changed_.notify_all();
                    });
    Ask(Request(0, "initialize", {{"protocolVersion", "2025-03-26"}}));
  }

  void Send(const Json& message) { server_->Receive({.text = Serialize(message)}); }

  Json Next() {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, std::chrono::seconds(30), [this] { return !sent_.empty(); })) {
      ADD_FAILURE() << "the server sent nothing";
      return {};
    }
    Json message = std::move(sent_.front());
    sent_.pop_front();
    return message;
  }

  Json Ask(const Json& message) {
    Send(message);
    return Next();
  }

  std::string Echo(const std::string& arguments) {
    const Json params = {{"name", "echo"}, {"arguments", Json::parse(arguments)}};
    Json result = Ask(Request(1, "tools/call", params))["result"];
    return absl::StrCat(result.contains("isError") ? "error: " : "",
                        result["content"][0]["text"].get<std::string>());
  }

  // Ends the server, and returns all that it sent and Next has not taken.
  std::deque<Json> Rest() {
    server_.reset();
    return sent_;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Json> sent_;
  std::optional<Server> server_;
};

TEST_F(Conversation, CoercesOnlyWhereTheSchemaWantsAnotherType) {
  EXPECT_EQ(Echo(R"({"text":"[1]","port":"9001","force":"true","list":"[\"a\",2]","mode":null})"),
            R"({"text":"[1]","port":9001,"force":true,"list":["a","2"]})");
  EXPECT_EQ(Echo(R"({"text":"","port":80.0})"), R"({"text":"","port":80,"force":false,"list":[]})");
}

TEST_F(Conversation, ReadsObjectsAndChoicesAndTakesBlanksAsAbsent) {
  EXPECT_EQ(Echo(R"({"text":"","but":{"list":["x"]}})"), R"(["x"])");
  EXPECT_EQ(Echo(R"({"text":"","but":"{\"list\":[\"x\"]}"})"), R"(["x"])");
  EXPECT_EQ(Echo(R"({"text":"","modes":"b"})"), R"(["b"])");
  EXPECT_THAT(Echo(R"({"text":"","but":{"list":1}})"), HasSubstr(R"("but.list" must be)"));
  EXPECT_THAT(Echo(R"({"text":"","but":{"x":1}})"), HasSubstr(R"("but.x" is unknown)"));
  EXPECT_EQ(Echo(R"({"text":"","port":"","force":"","list":"","mode":"","but":""})"),
            R"({"text":"","port":0,"force":false,"list":[]})");
}

TEST_F(Conversation, AcceptsAnAliasThatItDoesNotList) {
  Json reply = Ask(Request(1, "tools/call", {{"name", "repeat"}, {"arguments", {{"text", "x"}}}}));
  EXPECT_THAT(reply["result"]["content"][0]["text"], HasSubstr(R"("text":"x")"));
  EXPECT_THAT(Serialize(Ask(Request(2, "tools/list"))), ::testing::Not(HasSubstr("repeat")));
}

TEST_F(Conversation, ServesResourcesAsEachRevisionWants) {
  EXPECT_EQ(Ask(Request(1, "resources/list"))["result"]["resources"][0]["uri"], "t://a.md");
  EXPECT_EQ(Ask(Request(1, "resources/templates/list"))["result"]["resourceTemplates"],
            Json::array());
  Json read = Ask(Request(1, "resources/read", {{"uri", "t://a.md"}}))["result"];
  EXPECT_EQ(read["contents"][0]["text"], "A");
  EXPECT_FALSE(read.contains("ttlMs"));
  EXPECT_EQ(Ask(Request(1, "resources/read", {{"uri", "t://b"}}))["error"]["code"], -32002);
  EXPECT_EQ(Ask(Request(1, "resources/read"))["error"]["code"], -32602);

  const auto stateless = [this](const char* method, const char* uri) {
    const Json meta = {{"io.modelcontextprotocol/protocolVersion", "2026-07-28"},
                       {"io.modelcontextprotocol/clientCapabilities", Json::object()}};
    return Ask(Request(1, method, {{"uri", uri}, {"_meta", meta}}));
  };
  EXPECT_EQ(stateless("resources/read", "t://b")["error"]["code"], -32602);
  for (const char* method : {"resources/read", "resources/list", "resources/templates/list"}) {
    EXPECT_EQ(stateless(method, "t://a.md")["result"]["cacheScope"], "private") << method;
  }
}

TEST_F(Conversation, NamesEachBadArgument) {
  for (const char* member :
       {R"("port":"abc")", R"("port":-1)", R"("port":65536)", R"("port":1.5)", R"("port":true)",
        R"("force":"yes")", R"("force":1)", R"("list":"a b")", R"("list":[null])", R"("mode":"c")",
        R"("mode":1)", R"("modes":["c"])", R"("but":[])", R"("but":"x")"}) {
    const std::string name(member, absl::string_view(member).find(':'));
    EXPECT_THAT(Echo(absl::StrCat(R"({"text":"",)", member, "}")),
                HasSubstr(absl::StrCat("error: invalid arguments: ", name, " must be")));
  }
  const std::string both = Echo(R"({"profile":"prod"})");
  EXPECT_THAT(both, HasSubstr(R"("text" is required)"));
  EXPECT_THAT(both, HasSubstr(R"("profile" is unknown)"));
}

TEST_F(Conversation, SendsNothingMoreForACancelledCall) {
  ASSERT_EQ(Ask(Wait(1))["params"]["message"], "begun");
  ASSERT_EQ(Ask(Wait("1"))["params"]["message"], "begun");
  Send(Cancel(1));
  Send(Cancel(99));

  std::deque<Json> rest = Rest();
  ASSERT_EQ(rest.size(), 2);
  EXPECT_EQ(rest[0]["params"]["progressToken"], "1");
  EXPECT_EQ(rest[1]["id"], "1");
}

TEST_F(Conversation, BeatsOnlyAfterQuiet) {
  ASSERT_EQ(Ask(Wait(1))["params"]["progress"], 1);
  server_->Heartbeat(absl::Now() - absl::Minutes(1));
  EXPECT_EQ(Ask(Request(2, "ping"))["id"], 2);
  server_->Heartbeat(absl::Now() + absl::Minutes(1));
  EXPECT_EQ(Next()["params"]["progress"], 2);
}

TEST_F(Conversation, RefusesAnIdThatIsInFlight) {
  Ask(Wait(1));
  EXPECT_EQ(Ask(Wait(1))["error"]["code"], kInvalidRequest);
}

TEST_F(Conversation, BoundsCallsAndStillAnswersThemAll) {
  for (size_t id = 0; id < CallPool::kMaxInFlight; ++id) Send(Wait(id));
  for (size_t i = 0; i < CallPool::kMaxRunning; ++i)
    ASSERT_EQ(Next()["params"]["message"], "begun");
  Json refusal = Ask(Wait("extra"));
  EXPECT_EQ(refusal["id"], "extra");
  EXPECT_EQ(refusal["result"]["isError"], true);

  std::set<size_t> answered;
  for (const Json& message : Rest()) {
    if (message.contains("id")) answered.insert(message["id"].get<size_t>());
  }
  EXPECT_EQ(answered.size(), CallPool::kMaxInFlight);
}

TEST_F(Conversation, AnswersABatchOnceWithoutItsCancelledCalls) {
  ASSERT_EQ(Ask({Wait(1), Request(2, "ping"), Cancel(99), 5})["params"]["message"], "begun");
  Json batch = Ask(Cancel(1));
  ASSERT_EQ(batch.size(), 2);
  EXPECT_EQ(batch[0]["id"], 2);
  EXPECT_EQ(batch[1]["error"]["code"], kInvalidRequest);

  Send(Json::array({Cancel(99)}));
  EXPECT_TRUE(Rest().empty());
}

TEST_F(Conversation, AnswersEveryRequestWhateverTypesItHolds) {
  const Json values =
      Json::parse(R"([null, true, -1, 1.5, "", "echo", "2026-07-28", [], [{}], {}])");
  const std::vector<std::string> methods = {
      "initialize",      "ping",           "tools/list",    "tools/call",
      "server/discover", "resources/read", "resources/list"};
  const std::vector<std::string> places = {"/protocolVersion",
                                           "/cursor",
                                           "/uri",
                                           "/name",
                                           "/arguments",
                                           "/_meta/progressToken",
                                           "/_meta/io.modelcontextprotocol~1protocolVersion",
                                           "/_meta/io.modelcontextprotocol~1clientCapabilities"};
  for (unsigned seed = 0; seed < 3000; ++seed) {
    std::mt19937 random(seed);
    const auto any = [&] { return values[random() % values.size()]; };
    Json params;
    for (const std::string& place : places) {
      if (random() % 2 == 0) params[Json::json_pointer(place)] = any();
    }
    if (random() % 10 == 0) params["_meta"] = any();
    if (random() % 10 == 0) params = any();
    Json response = Ask(Request(seed, methods[random() % methods.size()], params));
    ASSERT_EQ(response["id"], seed);
    ASSERT_NE(response.contains("result"), response.contains("error")) << seed;
  }
}

TEST(Call, GathersAFloodOfLinesAndLosesNone) {
  std::string expected;
  std::string received;
  uint64_t sent = 0;
  Call call([&](uint64_t progress, const std::string& message) {
    sent = progress;
    absl::StrAppend(&received, message, "\n");
  });
  const auto flood = [&] {
    for (int i = 0; i < 3000; ++i) {
      call.Stream(absl::StrCat(i));
      absl::StrAppend(&expected, i, "\n");
    }
  };
  flood();
  call.Heartbeat(absl::Now() + absl::Seconds(1));
  EXPECT_EQ(received, expected);
  flood();
  call.Close();
  EXPECT_EQ(received, expected);
  EXPECT_LT(sent, 1000);
}

TEST(Call, ThinsAFloodOfProgress) {
  uint64_t sent = 0;
  Call call(
      [&](uint64_t progress, const std::string& /*message*/) { EXPECT_EQ(progress, ++sent); });
  for (int i = 0; i < 100'000; ++i) call.Progress("again");
  EXPECT_GE(sent, 200);
  EXPECT_LT(sent, 10'000);
}

}  // namespace
}  // namespace sandy::mcp::server_test
