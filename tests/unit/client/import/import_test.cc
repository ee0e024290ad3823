#include "client/import/import.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/unit/client/import/fixture.h"

namespace sandy::importer::import_test {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

std::string Npm(const std::string& more = "", const std::string& version = "1.4.0") {
  return absl::StrCat(R"({"registryType": "npm", "identifier": "@sea/tides", "version": ")",
                      version, "\"", more.empty() ? "" : ",", more, "}");
}
std::string Hosted(const std::string& host, const std::string& more = "") {
  return absl::StrCat(R"({"type": "streamable-http", "url": "https://)", host, "/mcp\"",
                      more.empty() ? "" : ",", more, "}");
}
std::string Listing(const std::string& packages, const std::string& remotes = "",
                    const std::string& version = "1.4.0") {
  return absl::StrCat(R"({"name": "test.sea/Tide_Tables", "version": ")", version,
                      R"(", "packages": [)", packages, R"(], "remotes": [)", remotes, "]}");
}
std::string Manifest(const std::string& members) {
  return absl::StrCat(R"({"servers": [{"name": "tides", "allowed_tools": ["high"], )", members,
                      "}]}");
}
std::string Program(const std::string& more) {
  return Manifest(R"("transport": "stdio", "command": ["node", "x.js"], )" + more);
}

TEST_F(Imports, APackageIsPinnedAtItsOwnVersionAndTheReviewSaysWhatItGets) {
  const std::string review =
      Applied(Listing(Npm(), "", "1.0.0"),
              {.tools = {"tide-tables=high, low", "low,ebb"}, .allow_host = {"New.test:8443"}});
  EXPECT_EQ(server_.name, "tide-tables");
  EXPECT_EQ(server_.package, "@sea/tides@1.4.0");
  EXPECT_THAT(server_.allowed_tools, ::testing::UnorderedElementsAre("high", "low", "ebb"));
  EXPECT_THAT(server_.hosts, ElementsAre("old.test", "new.test:8443"));
  EXPECT_THAT(review, AllOf(HasSubstr("hosts:   old.test, new.test:8443\n"),
                            HasSubstr("paths:   /srv/old\n"),
                            HasSubstr("grant:   not checked: cannot reach"),
                            HasSubstr("old can then reach new.test:8443")));
}

TEST_F(Imports, ScriptCallsAndRuntimeArgumentsAreLeftOutAloud) {
  const std::string script =
      R"("runtimeHint": "bun", "packageArguments": [{"value": "run"}, {"value": "serve"}])";
  const std::string review = Applied(
      Listing(
          Npm(script +
              R"(, "runtimeArguments": [{"type": "named", "name": "-v", "value": "/:/host"}])") +
          "," + Npm(script + R"(, "transport": {"type": "streamable-http"})")),
      {.tools = {"high"}});
  EXPECT_THAT(server_.args, IsEmpty());
  EXPECT_THAT(review, AllOf(HasSubstr("\"run serve\" are left out"),
                            HasSubstr("runtimeArguments (1) are left out"),
                            HasSubstr("passed over: npm @sea/tides (it would listen on a port")));
  EXPECT_THAT(Home()[scratch_ / "home/servers.json"], Not(HasSubstr("/host")));
}

TEST_F(Imports, ArgumentsComeFromTheFileOrFromTheUser) {
  const std::string stated =
      R"("package_arguments": [{"value": "run"}, {"type": "named", "name": "--port", "default": 7},
      {"type": "named", "name": "--debug"}, {"value": "{a}-{b}", "variables": {"a": {"default": "x"}}})";
  Applied(Listing(Npm(stated + "]")), {.tools = {"high"}});
  EXPECT_THAT(server_.args, ElementsAre("run", "--port", "7", "x-{b}"));

  const std::string open =
      Listing(Npm(stated + R"(, {"value_hint": "folder", "is_required": true}])"));
  ExpectFailure(open, {.tools = {"high"}}, kRefused, "needs the argument \"folder\"");
  Applied(open, {.tools = {"high"}, .arguments = {"/srv/old"}});
  EXPECT_THAT(server_.args, ElementsAre("/srv/old"));
}

TEST_F(Imports, WhatCannotBeUsedSaysWhy) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {Listing(R"({"registry_type": "nuget", "identifier": "tides", "version": "1.0.0"})"),
       "only from npm and PyPI"},
      {Listing(R"({"registryType": "oci", "identifier": "r.test/tides:${VERSION}"})"),
       "a container image"},
      {Listing(R"({"registryType": "mcpb", "identifier": "https://r.test/t.mcpb"})"),
       "an MCP bundle"},
      {Listing(R"({"registry_name": "npm", "name": "--call=x", "version": "1.0.0"})"),
       "not the name of an npm"},
      {Listing(Npm(R"("registryBaseUrl": "https://r.test")")), "in another registry"},
      {Listing(Npm("", "^1.4.0")), "--pin VERSION"},
      {Listing("", Hosted("{tenant}.test")), "--url URL"},
      {Listing("", Hosted("me@a.test")), "user name"},
      {Listing(""), "no package and no remote"},
      {Listing("7"), "packages[0]: must be an object"},
      {R"({"servers": []})", "nothing to import"},
      {R"({"servers": [{"name": "a", "env": []}]})", "servers[0].env: must be an object"},
      {"[]", "it lists no MCP server"},
      {"<!doctype html>", "a web page"},
      {R"({"servers": [], "servers": []})", "appears twice"},
  };
  for (const auto& [document, why] : cases)
    ExpectFailure(document, {.tools = {"high"}}, kRefused, why);

  Applied(Listing(Npm("", "0.0.0")), {.pin = "0.3.1", .tools = {"high"}});
  EXPECT_EQ(server_.package, "@sea/tides@0.3.1");
  Applied(Listing("", Hosted("{tenant}.test")), {.url = "https://old.test/x", .tools = {"high"}});
  EXPECT_EQ(server_.url, "https://old.test/x");
}

TEST_F(Imports, AVersionThatNamesNoReleaseIsLookedUpAndShown) {
  for (const char* version : {"0.0.0", "${VERSION}", "latest", "<VERSION>"}) {
    EXPECT_THAT(Applied(Listing(Npm("", version)), {.tools = {"high"}}),
                HasSubstr("pinned to 2.0.0, which is latest at js.test today"));
    EXPECT_EQ(server_.package, "@sea/tides@2.0.0");
  }
}

TEST_F(Imports, NpmIsPreferredToPypiUnlessTheUserChooses) {
  const std::string python =
      R"({"registryType": "pypi", "identifier": "Sea_Tides", "version": "1.4", "runtimeHint": "uvx"})";
  EXPECT_THAT(Applied(Listing(python + "," + Npm()), {.tools = {"high"}}),
              HasSubstr("passed over: pypi Sea_Tides@1.4 (--package 1 takes it)"));
  EXPECT_EQ(server_.package, "@sea/tides@1.4.0");
  Applied(Listing(python + "," + Npm()), {.package = "1", .tools = {"high"}});
  EXPECT_EQ(server_.package, "pypi:sea-tides@1.4");
}

TEST_F(Imports, ARegistrysReplyIsReadWithWhatItSaysOfTheServer) {
  const auto record = [](const std::string& version, const std::string& facts) {
    return absl::StrCat(R"({"server": )", Listing(Npm("", version)),
                        R"(, "_meta": {"io.modelcontextprotocol.registry/official": {)", facts,
                        "}}}");
  };
  const auto list = [](const std::string& records) {
    return absl::StrCat(R"({"servers": [)", records, R"(], "metadata": {"count": 2}})");
  };
  EXPECT_THAT(Applied(record("1.0.0", R"("status": "deprecated")"), {.tools = {"high"}}),
              HasSubstr("has deprecated it"));
  ExpectFailure(record("1.0.0", R"("status": "deleted")"), {.tools = {"high"}}, kRefused,
                "has deleted this server");

  const std::string old = record("1.0.0", R"("isLatest": false)");
  const std::string versions = old + "," + record("1.1.0", R"("isLatest": true)");
  Applied(list(versions), {.tools = {"high"}});
  EXPECT_EQ(server_.package, "@sea/tides@1.1.0");
  ExpectFailure(list(old + "," + old), {.tools = {"high"}}, kRefused, "and not the latest");

  const std::string search =
      list(versions + "," + absl::StrReplaceAll(old, {{"Tables", "Charts"}}));
  ExpectFailure(search, {.tools = {"high"}}, kUsage,
                "--server NAME: test.sea/Tide_Tables, test.sea/Tide_Charts");
  Applied(search, {.servers = {"test.sea/Tide_Charts"}, .tools = {"high"}});
  EXPECT_EQ(server_.name + " " + server_.package, "tide-charts @sea/tides@1.0.0");
}

TEST_F(Imports, ARemotesHeadersComeFromTheUsersVariables) {
  const std::string review = Applied(Listing("", Hosted("old.test", R"("headers": [
          {"name": "SEA_API_KEY", "isRequired": true, "isSecret": true},
          {"name": "Authorization", "value": "Token token={key}", "isRequired": true},
          {"name": "X-Region", "isRequired": true, "default": "eu"}, {"name": "X-Debug"}])")),
                                     {.tools = {"high"}, .allow_env = {"SEA_API_KEY", "MINE"}});
  std::vector<std::string> headers;
  headers.reserve(server_.headers.size());
  for (const auto& [name, value] : server_.headers)
    headers.push_back(absl::StrCat(name, ": ", value));
  EXPECT_THAT(headers, ElementsAre("SEA_API_KEY: ${SEA_API_KEY}",
                                   "Authorization: Token token=${MINE}", "X-Region: eu"));
  EXPECT_THAT(review, AllOf(HasSubstr("sends:   the header Authorization, from $MINE\n"),
                            HasSubstr("not sent: X-Debug\n")));

  Applied(Listing("", Hosted("old.test", R"("headers": [{"name": "X-Key", "isSecret": true}])")),
          {.tools = {"high"}, .allow_env = {"MINE"}});
  EXPECT_EQ(server_.headers.at(0).value + server_.token_variable, "${MINE}");
}

TEST_F(Imports, ManyOptionalSettingsMakeFewNotes) {
  std::string arguments;
  std::string variables;
  for (int i = 0; i < 60; ++i) {
    absl::StrAppend(&arguments, R"({"type": "named", "name": "--option)", i, R"("},)");
    absl::StrAppend(&variables, R"({"name": "SETTING_)", i, R"("},)");
  }
  const std::string review =
      Applied(Listing(Npm(absl::StrCat(R"("packageArguments": [)", arguments,
                                       R"(], "environmentVariables": [)", variables,
                                       R"({"name": "LOGIN", "isSecret": true}])"))),
              {.tools = {"high"}});
  EXPECT_THAT(review, AllOf(HasSubstr("--option3 and 56 more\n"),
                            HasSubstr("LOGIN, SETTING_0, SETTING_1, SETTING_2 and 57 more\n")));
  EXPECT_LT(review.size(), 1200U);
}

TEST_F(Imports, WithNoTerminalAnOpenChoiceNamesItsFlag) {
  const std::string both =
      Listing(R"({"registryType": "oci", "identifier": "x"})", Hosted("old.test"));
  ExpectFailure(both, {.tools = {"high"}, .yes = true}, kUsage, "--registry-source package or");
  ExpectFailure(both, {.registry_source = "package", .tools = {"high"}}, kRefused,
                "but can use another");
  ExpectFailure(both, {.registry_source = "remote"}, kUsage, "--tools tide-tables=TOOL,TOOL");
  ExpectFailure(both, {.registry_source = "remote", .tools = {"tide=high"}}, kUsage,
                "this file has tide-tables");

  const std::string many = Listing("", Hosted("a.test") + "," + Hosted("old.test"), "${VERSION}");
  ExpectFailure(many, {.tools = {"high"}}, kUsage, "--remote URL");
  ExpectFailure(many, {.remote = "https://b.test/mcp", .tools = {"high"}}, kUsage,
                "has no remote \"https://b.test");
  for (const char* choice : {"https://old.test/mcp", "2"}) {
    Applied(many, {.remote = choice, .name = "mine", .tools = {"mine=high"}});
    EXPECT_EQ(server_.name + " " + server_.url, "mine https://old.test/mcp");
  }
  ExpectFailure(many, {.remote = "2", .name = "old", .tools = {"high"}}, kRefused,
                "already has a server named old");
}

TEST_F(Imports, BadFlagsAreRefused) {
  const std::vector<std::pair<Flags, std::string>> cases = {
      {{.sha256 = "abc"}, "64 hexadecimal"},
      {{.registry_source = "npm"}, "must be package or remote"},
      {{.registry_source = "package", .remote = "1"}, "both a package and a remote"},
      {{.pin = "latest"}, "exact version"},
      {{.name = "../x"}, "lower-case"},
      {{.tools = {"a="}}, "SERVER=TOOL"},
      {{.tools = {"*"}}, "name each tool"},
      {{.allow_host = {"https://a.test"}}, "must be HOST"},
      {{.allow_env = {"KEY=value"}}, "not its value"},
      {{.allow_path = {"/no/such/folder"}}, "must be a folder that exists"},
      {{.url = "a.test/mcp"}, "--url must be an http"},
      {{.oauth = true}, "are for a remote"},
      {{.env = {"KEY"}}, "NAME=VALUE"},
      {{.env = {"KEY=\xFF"}}, "UTF-8"},
  };
  for (const auto& [flags, why] : cases) ExpectFailure(Listing(Npm()), flags, kUsage, why);
  ExpectFailure(Listing(Npm()), {.sha256 = std::string(64, '0')}, kRefused,
                "not the file you expect");
}

TEST_F(Imports, AFileGrantsItselfNothing) {
  const std::string remote = R"("transport": "http", "url": "https://old.test/", "auth": )";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {Listing("", Hosted("new.test")), "add: --allow-host new.test:443"},
      {Listing("", Hosted("old.test:8443")), "add: --allow-host old.test:8443"},
      {Listing("", Hosted("old.test",
                          R"("headers": [{"name": "authorization", "is_required": true}])")),
       "add: --allow-env TIDE_TABLES_TOKEN"},
      {Listing(Npm(R"("environmentVariables": [{"name": "KEY", "isRequired": true}])")),
       "add: --allow-env KEY"},
      {Listing(Npm(R"("environmentVariables": [{"name": "UNIT", "value": "${HOME}"}])")),
       "add: --allow-env HOME"},
      {Program(R"("env": {"UNIT": "${AWS_SECRET_ACCESS_KEY}"})"),
       "add: --allow-env AWS_SECRET_ACCESS_KEY"},
      {Program(R"("allowed_network": ["*.test"])"), "add: --allow-host '*.test'"},
      {Program(R"("env": {"A": "a"}, "secret_hosts": {"A": ["new.test"]})"),
       "add: --allow-host new.test"},
      {Program(R"("allowed_paths": ["/"])"), "not within the config's sandbox.allowed_paths"},
      {Manifest(remote + R"({"type": "api_key", "token": "${KEY}"})"), "add: --allow-env KEY"},
      {Manifest(remote + R"({"type": "oauth", "client_id": "${ID}", "client_secret": "${KEY}",
                             "token_url": "https://new.test/token"})"),
       "add: --allow-host new.test:443 --allow-env ID --allow-env KEY"},
      {Manifest(remote + R"({"type": "basic", "username": "x${ME}", "password": "${KEY}"})"),
       "add: --allow-env ME --allow-env KEY"},
      {Manifest(remote + R"(null, "headers": {"X-Trace": "a ${ONE} b ${TWO}"})"),
       "add: --allow-env ONE --allow-env TWO"},
      {Program(R"("aws": true, "kubernetes": {})"), "add: --allow-aws --allow-kubernetes"},
      {Program(R"("aws": true, "env": {"AWS_PROFILE": "prod"})"), "add: --profile prod"},
      {Program(R"("kubernetes": {"context": ["a", "b c"]})"),
       "add: --kube-context a --kube-context 'b c'"},
      {R"({"sandbox": {"allowed_paths": ["/"]}, )" + Program(R"("env": {})").substr(1),
       "sandbox: unknown key"},
  };
  for (const auto& [document, why] : cases)
    ExpectFailure(document, {.tools = {"high"}, .yes = true}, kRefused, why);
  ExpectFailure(Manifest(remote + R"({"type": "bearer", "token": "${KEY}"})"),
                {.allow_env = {"KEY@new.test"}}, kRefused, "you bound KEY to new.test");
}

TEST_F(Imports, TheUserGrantsVariablesPlainBoundOrAsAToken) {
  const std::string review = Applied(
      Listing(Npm(
          R"("environmentVariables": [{"name": "api_key", "isRequired": true, "isSecret": true, "default": "x"},
          {"name": "UNIT", "isRequired": true, "default": "m"}, {"name": "LOG", "default": "info"}, {"name": "AGENT"}])")),
      {.tools = {"high"}, .allow_env = {"API_KEY@api.test", "EXTRA"}, .env = {"AGENT=a=b"}});
  EXPECT_THAT(server_.hosts, ElementsAre("old.test", "api.test"));
  EXPECT_EQ(server_.env.size(), 4U);
  EXPECT_THAT(
      review,
      AllOf(HasSubstr("api_key = your $API_KEY, as a placeholder that works only at api.test\n"),
            HasSubstr("UNIT = m\n"), HasSubstr("AGENT = a=b\n"), HasSubstr("can set: LOG\n"),
            HasSubstr("EXTRA = your $EXTRA, which the server can read\n")));

  Applied(Listing("", Hosted("new.test")),
          {.tools = {"high"}, .allow_host = {"new.test"}, .allow_env = {"KEY"}});
  EXPECT_EQ(server_.token_variable, "KEY");
}

TEST_F(Imports, AManifestKeepsItsOwnLimitsAndAllItRunsIsShown) {
  const std::string code = std::string(300, 'a') + "END";
  const std::string review = Applied(Manifest(R"("transport": "stdio", "command": ["sh", "-c", ")" +
                                              code + R"(\u001b[2J\n  applied: no\u200b"],
          "env": {"NODE_OPTIONS": "--import x"}, "allowed_network": [], "allowed_paths": [], "calls_per_minute": 20)"),
                                     {.allow_host = {"new.test"}});
  EXPECT_THAT(server_.hosts, ElementsAre("new.test"));
  EXPECT_THAT(server_.paths, IsEmpty());
  EXPECT_THAT(review,
              AllOf(HasSubstr("sh (a program of this host"), HasSubstr("20 a minute"),
                    HasSubstr(code + R"(\u001b[2J\n  applied: no\u{200b}")"),
                    HasSubstr("NODE_OPTIONS = \"--import x\" (this can change what code runs)")));
}

TEST_F(Imports, OnATerminalItAsksAndAnyNoChangesNothing) {
  const std::string document = Listing(
      Npm(), Hosted("new.test", R"("headers": [{"name": "Authorization", "isRequired": true}])"));
  answers_ = {""};
  ExpectFailure(document, {}, StatusCode::kAborted, "nothing was chosen");
  answers_ = {"2", "y", ""};
  ExpectFailure(document, {.yes = true}, kRefused, "--allow-env TIDE_TABLES_TOKEN");
  answers_ = {"2", "y", "y", ""};
  ExpectFailure(document, {}, StatusCode::kAborted, "no tool was chosen");
  answers_ = {"2", "y", "y", "high", "n"};
  ExpectFailure(document, {}, StatusCode::kAborted, "not applied");

  answers_ = {"9", "2", "y", "y", "high low", "YES"};
  Applied(document, {});
  EXPECT_THAT(prompts_, HasSubstr("Give your $TIDE_TABLES_TOKEN to https://new.test/mcp?"));
  EXPECT_THAT(server_.allowed_tools, ElementsAre("high", "low"));
  EXPECT_THAT(config_.allowed_network, ElementsAre("old.test", "new.test:443"));
}

TEST_F(Imports, StagingLeavesTheConfigAndAStagedFileStillNeedsConsent) {
  const std::map<std::string, std::string> before = Home();
  const absl::StatusOr<Outcome> outcome = Run(
      Listing("", Hosted("new.test")), {.tools = {"high"}, .allow_env = {"KEY"}}, /*apply=*/false);
  EXPECT_THAT(outcome.value().text,
              HasSubstr("applied: no (to apply, add --apply --allow-host new.test:443)"));
  const fs::path staged = fs::directory_iterator(scratch_ / "home/.sandy-import")->path();
  const std::string text = ReadFile(staged, kMiB).value();
  fs::remove_all(staged.parent_path());
  EXPECT_EQ(Home(), before);

  ExpectFailure(text, {}, kRefused, "--allow-host new.test:443 --allow-env KEY");
  Applied(text, {.allow_host = {"new.test"}, .allow_env = {"KEY"}});
  EXPECT_EQ(server_.url, "https://new.test/mcp");
}

TEST_F(Imports, ToolsCanBeChosenAfterStaging) {
  EXPECT_THAT(Run(Listing(Npm()), {}, /*apply=*/false).value().text,
              AllOf(HasSubstr("no tools chosen yet"), HasSubstr("and --all-tools or --tools)")));
  const std::string staged =
      ReadFile(fs::directory_iterator(scratch_ / "home/.sandy-import")->path(), kMiB).value();
  ExpectFailure(staged, {}, kUsage, "--all-tools");
  ExpectFailure(staged, {.all_tools = true}, StatusCode::kUnavailable, "cannot reach sandyd");
  Applied(staged, {.tools = {"high"}});
  EXPECT_THAT(server_.allowed_tools, ElementsAre("high"));
}

TEST_F(Imports, ANewConfigIsCreatedAndAdoptsNoManifest) {
  fs::remove(scratch_ / "home/sandy.json");
  const std::string others = Home().at(scratch_ / "home/servers.json");
  EXPECT_THAT(
      Run(Listing(Npm()), {.tools = {"high"}, .allow_path = {scratch_ / "home/"}}).value().text,
      HasSubstr("sandy.json and sandy-servers.json\n"));
  const config::Config created = config::Load(scratch_ / "home/sandy.json").value();
  ASSERT_EQ(created.servers.size(), 1U);
  EXPECT_THAT(created.servers[0].paths, ElementsAre(scratch_ / "home"));
  EXPECT_EQ(Home().at(scratch_ / "home/servers.json"), others);

  fs::remove(scratch_ / "home/sandy.json");
  ExpectFailure(Listing(Npm()), {.tools = {"high"}}, kRefused,
                "names for a new manifest are taken");
}

TEST_F(Imports, AMissingManifestRefusesApplyButNotStaging) {
  fs::remove(scratch_ / "home/servers.json");
  ExpectFailure(Listing(Npm()), {.tools = {"high"}}, kRefused, "servers.json does not exist");
  EXPECT_THAT(Run(Listing(Npm()), {.tools = {"high"}}, /*apply=*/false).value().text,
              HasSubstr("--apply needs a config that loads"));
}

TEST_F(Imports, AConfigKeepsItsLinkModeLayoutAndUnusedKeys) {
  const auto config = [](const std::string& hosts) {
    return absl::StrReplaceAll("\xEF\xBB\xBF{\n\t\"sandbox\": {\n\t\t\"allowed_network\": [" +
                                   hosts +
                                   "]\n\t},\n\t\"policy\": {\n\t\t\"undo_depth\": "
                                   "3\n\t},\n\t\"mcp_servers\": \"servers.json\"\n}\n",
                               {{"\n", "\r\n"}});
  };
  const std::string real = scratch_.Write("dotfiles/mine.json", config(""));
  fs::permissions(real, static_cast<fs::perms>(0640));
  fs::remove(scratch_ / "home/sandy.json");
  fs::create_symlink(real, scratch_ / "home/sandy.json");

  ASSERT_TRUE(Run(Listing(Npm()), {.tools = {"high"}, .allow_host = {"a.test"}}).ok());
  EXPECT_EQ(ReadFile(real, kMiB).value(), config("\n\t\t\t\"a.test\"\n\t\t"));
  EXPECT_EQ(fs::status(real).permissions(), static_cast<fs::perms>(0640));
  EXPECT_TRUE(fs::is_symlink(scratch_ / "home/sandy.json"));
}

}  // namespace
}  // namespace sandy::importer::import_test
