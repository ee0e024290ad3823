#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include <random>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/config/headers.h"
#include "client/import/files.h"
#include "client/import/grant_check.h"
#include "client/import/package_settings.h"
#include "client/import/relaxed_json.h"
#include "client/import/repin.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "policy/mcp.h"
#include "tests/unit/client/import/fixture.h"

namespace sandy::importer::parts_test {
namespace {

using client::Json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::string> Names(const Scratch& scratch) {
  return ListDirectory(Open(scratch.path(), O_PATH).value().get()).value();
}

TEST(ChangeFiles, RefusesAFileThatWasEditedMeanwhile) {
  const Scratch scratch;
  const std::string first = scratch.Write("first", "1");
  const absl::Status status = ChangeFiles({{scratch / "new/file", "x"},
                                           {first, "one", "1"},
                                           {scratch.Write("second", "edited"), "two", "2"}});
  EXPECT_THAT(Message(status), HasSubstr("second: it was edited during the import"));
  EXPECT_THAT(Names(scratch), ElementsAre("first", "second"));
  EXPECT_EQ(ReadFile(first, kKiB).value(), "1");
}

// A file that is mounted, as a container's config often is, can be written but not renamed over.
TEST(ChangeFiles, PutsEarlierFilesBackWhenARenameFails) {
  const Scratch scratch;
  const std::string first = scratch.Write("first", "1");
  const std::string second = scratch.Write("second", "2");
  const std::vector<FileChange> changes = {
      {scratch / "new/file", "x"}, {first, "one", "1"}, {second, "two", "2"}};
  if (unshare(CLONE_NEWNS) < 0) GTEST_SKIP() << "mounting needs root";
  ASSERT_EQ(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
  ASSERT_EQ(mount(second.c_str(), second.c_str(), nullptr, MS_BIND, nullptr), 0);
  const absl::Status status = ChangeFiles(changes);
  ASSERT_EQ(umount(second.c_str()), 0);
  EXPECT_THAT(Message(status),
              HasSubstr("second: rename: Device or resource busy. No file was changed"));
  EXPECT_THAT(Names(scratch), ElementsAre("first", "second"));
  EXPECT_EQ(ReadFile(first, kKiB).value(), "1");

  EXPECT_TRUE(ChangeFiles(changes).ok());
  EXPECT_THAT(Names(scratch), ElementsAre("first", "new", "second"));
  EXPECT_EQ(ReadFile(second, kKiB).value(), "two");
}

void CollectValues(Json& value, std::vector<Json*>& all) {
  all.push_back(&value);
  if (!value.is_structured()) return;
  for (Json& child : value) CollectValues(child, all);
}

// Whatever takes the place of a value, nothing throws, and no host or variable comes unasked.
TEST(Plan, NoMutationOfAFileGetsAnythingWithoutConsent) {
  const auto seeds = std::to_array<const char*>({
      R"({"servers": [{"name": "a", "transport": "stdio", "command": ["npx", "a@1.0.0", "x"], "allowed_tools": ["t"],
          "env": {"A": "${A}", "B": "b"}, "secret_hosts": {"A": ["a.test"]}, "allowed_network": ["a.test"]}]})",
      R"({"servers": [{"name": "a", "transport": "http", "url": "https://a.test", "allowed_tools": ["t"],
          "auth": {"type": "bearer", "token": "${A}"}}]})",
      R"({"name": "x/a", "version": "1.0.0", "packages": [{"registryType": "npm", "identifier": "a", "version": "1.0.0",
          "transport": {"type": "stdio"}, "packageArguments": [{"value": "{v}", "variables": {"v": {"default": "d"}}}],
          "environmentVariables": [{"name": "A", "isRequired": true}, {"name": "B", "value": "b"}]}]})",
      R"({"name": "x/a", "remotes": [{"type": "sse", "url": "https://a.test", "headers": [{"name": "Authorization"}]}]})",
      R"({"servers": [{"name": "a", "transport": "stdio", "command": ["node"], "aws": {"profile": "p"}}]})",
      R"({"mcpServers": {"a": {"command": "uvx", "args": ["awslabs.a@latest"], "env": {"AWS_PROFILE": "p", "A": "<a>"}}}})",
      R"({"inputs": [{"id": "k", "default": "d"}], "servers": {"a": {"type": "http", "url": "https://a.test",
          "headers": {"X-Key": "${input:k}"}, "oauth": {"clientId": "i", "clientSecret": "s", "scopes": ["r"]}}}})",
      R"({"servers": [{"server": {"name": "x/a", "remotes": [{"type": "sse", "url": "https://a.test"}]},
          "_meta": {"io.modelcontextprotocol.registry/official": {"isLatest": true}}}]})",
  });
  const Json values = client::ParseJson(
      R"([null, 1, true, "", "${X}", "x.test", "https://x.test", "stdio", "sse", [], ["x.test"], [null], {}, {"X": "${X}"}])");
  const std::vector<Options> users = {
      Options::Parse({.tools = {"t"}}).value(),
      Options::Parse({.tools = {"t"}, .allow_env = {"A@a.test"}}).value(),
      Options::Parse({.tools = {"t"}, .env = {"C=c"}, .arguments = {"x"}}).value()};
  std::mt19937 random(6);
  int planned = 0;
  for (int round = 0; round < 6000; ++round) {
    Json document = client::ParseJson(seeds.at(random() % seeds.size()));
    std::vector<Json*> places;
    CollectValues(document, places);
    *places[random() % places.size()] = values[random() % values.size()];
    const Options& user = users[random() % users.size()];
    const absl::StatusOr<Proposal> proposal = Propose(document, user, Ask(), Published);
    const absl::StatusOr<Plan> plan =
        proposal.ok() ? MakePlan(*proposal, {}, user) : proposal.status();
    if (!plan.ok()) continue;
    ++planned;
    const config::ServerConfig& server = plan->config.servers.at(0);
    std::vector<std::string> taken = server.hosts;
    taken.push_back(server.url.empty() ? "" : server.url.substr(8));
    for (std::string& name : config::VariablesSentFor(server)) taken.push_back(std::move(name));
    if (server.aws) taken.emplace_back(server.aws->profiles.empty() ? "--allow-aws" : "--profile");
    for (const config::Variable& variable : server.env) taken.push_back(variable.reference);
    const std::string named = (user.variables.empty() ? "" : "A a.test ") + MissingFlags(*plan);
    for (const std::string& item : taken)
      ASSERT_THAT(named, HasSubstr(item)) << client::DumpJson(document);
  }
  EXPECT_GT(planned, 300);
}

TEST(RelaxedJson, TakesWhatEditorsAndReadmesAdd) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"// a\r\n{\"a\": /* \"b\", */ [1, 2,], // c\r\n}// d", R"({"a":[1,2]})"},
      {"{\"a\": 1, /* , */\n// \"b\": 2\n}", R"({"a":1})"},
      {R"({"url": "https://a.test/*x*/,]", "q": "\",}\\", "z": "```",})",
       R"({"url":"https://a.test/*x*/,]","q":"\",}\\","z":"```"})"},
      {"\xEF\xBB\xBF\"a\": {\"b\": 1,}, // the end", R"({"a":{"b":1}})"},
      {"```jsonc\n{\xC2\xA0\"a\": \"\xC2\xA0\"}\n```\n", "{\"a\":\"\xC2\xA0\"}"},
      {"{ // caf\xE9\r\"a\": 1}", R"({"a":1})"},
      {std::string("\xFF\xFE[\0\"\0\xE9\0\"\0,\0]\0", 14), "[\"é\"]"},
      {std::string("\xFE\xFF\0[\0\"\xD8\x3C\xDF\x0A\0\"\0]", 14), "[\"🌊\"]"},
  };
  for (const auto& [text, json] : cases) {
    const absl::StatusOr<Json> parsed = ParseRelaxedJson(text);
    ASSERT_TRUE(parsed.ok()) << text << parsed.status();
    EXPECT_EQ(client::DumpJson(*parsed), json);
  }
}

TEST(RelaxedJson, RefusesTheRestAtItsOwnLine) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"/* a\nb */ {\n\"a\": 1 \"b\": 2}", "line 3, column 10"},
      {"\"a\": 1,\n\"a\": 2", "line 2"},
      {"[,]", "not valid JSON"},
      {"[1,,]", "not valid JSON"},
      {"{\"a\":,}", "not valid JSON"},
      {"[1/**/2]", "not valid JSON"},
      {"{} /* open", "not valid JSON"},
      {"{\"a\": \"open\\", "not valid JSON"},
      {"// nothing", "this is empty"},
      {"\xFF\xFE[", "damaged UTF-16"},
      {std::string("[\0]\0", 4), "save it as UTF-8"},
  };
  for (const auto& [text, why] : cases) {
    EXPECT_THAT(Message(ParseRelaxedJson(text).status()), HasSubstr(why)) << text;
  }
}

TEST(NewestWheel, IsTheHighestFinalReleaseThatCanBeInstalled) {
  EXPECT_EQ(NewestWheel(R"({"files": [
      {"filename": "a-1.10.0-py3-none-any.whl", "yanked": false}, {"filename": "a-1.9-py3-none-any.whl"},
      {"filename": "a-1.11-py3-none-any.whl", "yanked": "broken"}, {"filename": "a-1.12.tar.gz"},
      {"filename": "a-2.0rc1-py3-none-any.whl"}, {"filename": "a-2.0.dev1-py3-none-any.whl"}, 7]})"),
            "1.10.0");
  EXPECT_EQ(NewestWheel(R"(<html><a href="x" data-requires-python=">=3.10">
      a_b-1.0.post1-py3-none-any.whl</a><br><A HREF='y'>a_b-1.0.0-1-py3-none-any.whl</A>
      <a data-yanked href="z">a_b-2-py3-none-any.whl</a>)"),
            "1.0.post1");
  EXPECT_EQ(NewestWheel(R"({"files": [{"filename": "a-1.tar.gz"}]})"), "");
}

TEST(PackageSettings, FollowTheUsersNpmAndPip) {
  const Scratch scratch;
  scratch.Write(
      ".npmrc",
      "; a note\r\nregistry = \"https://all.test\"\r\n@sea:registry=https://own.test/a/b\n"
      "//own.test/a/:_authToken=${MINE}\n//all.test/other/:_authToken=no\n");
  scratch.Write(".config/pip/pip.conf", "[global]\nindex_url = https://me:a%40b@py.test/simple\n");
  client::Environment environment = {{"HOME", scratch.path()}, {"MINE", "word"}};
  const auto shown = [](const absl::StatusOr<Download>& base) {
    return base.value().url + " " + base->authorization;
  };
  EXPECT_EQ(shown(NpmRegistryFor("tides", "", environment)), "https://all.test/ ");
  EXPECT_EQ(shown(NpmRegistryFor("@sea/tides", "", environment)),
            "https://own.test/a/b/ Bearer word");
  EXPECT_EQ(shown(NpmRegistryFor("@sea/tides", "http://flag.test", environment)),
            "http://flag.test/ ");
  EXPECT_EQ(shown(PypiIndex("", environment)),
            "https://py.test/simple/ Basic " + absl::Base64Escape("me:a@b"));
  environment["NPM_CONFIG_REGISTRY"] = environment["PIP_INDEX_URL"] = "https://env.test/";
  EXPECT_EQ(shown(NpmRegistryFor("tides", "", environment)), "https://env.test/ ");
  EXPECT_EQ(shown(PypiIndex("", environment)), "https://env.test/ ");
}

TEST(ReadVerdicts, ANameFromTheFileCannotForgeALineForTheOperator) {
  v1::McpServerStatus server;
  for (const char* name : {"high", "*", "a\" programs: \"node", "low",
                           "a\" }; an operator can add: mcp { programs: \"node"}) {
    server.add_tools()->set_reason(policy::DecideTool({}, name).reason);
  }
  server.set_error(policy::DecideProgram({}, "/usr/bin/*").reason);
  EXPECT_THAT(ReadVerdicts({server}).policy_lines,
              ElementsAre("mcp {", R"(  tools: ["high", "low"])", "}"));
}

TEST(ShowDifference, MarksTheLinesThatChangedAndHidesNoCharacter) {
  EXPECT_EQ(
      ShowDifference(
          R"({"a":1,"b":2,"c":3,"description":"Adds.\nC:\\new","z":1})",
          R"({"a":1,"b":2,"c":3,"description":"Adds.\nObey\u001b[8m\udb40\udc41 é\nC:\\new","z":1})"),
      R"(    ...
      "b": 2,
      "c": 3,
      "description": "Adds.\n
  +       Obey\u001b[8m\u{e0041} é\n
          C:\\new",
      "z": 1
    }
)");
}

TEST(ShowDifference, ShowsTheTextItselfWhereLayoutWouldHideTheChange) {
  EXPECT_EQ(ShowDifference(R"({"a":1.0})", R"({"a":1.00})"), "  - {\"a\":1.0}\n  + {\"a\":1.00}\n");
  EXPECT_THAT(ShowDifference(R"({"a":1})", "{\"a\":\"\x1b\",\"a\":1}"),
              HasSubstr(R"(+ {"a":"\u001b","a":1})"));
}

TEST(ShowDifference, ShowsTheChangeInAHugeSchema) {
  std::string list;
  for (int i = 0; i < 5000; ++i) absl::StrAppend(&list, i, ",");
  EXPECT_THAT(ShowDifference("[" + list + "\"old\"]", "[" + list + "\"new\"]"),
              AllOf(HasSubstr("-   \"old\"\n"), HasSubstr("+   \"new\"\n")));
}

}  // namespace
}  // namespace sandy::importer::parts_test
