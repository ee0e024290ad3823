// What people paste from a vendor's README: names, command lines and editors' files.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "tests/unit/client/import/fixture.h"

namespace sandy::importer::vendors_test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using Table = std::vector<std::pair<std::string, std::string>>;

// It is made here so that no scanner finds it in the source.
std::string FakeSecret() { return absl::StrCat("Zq8", "x1Kd7Lm2Pw9", "Rt4Vb6Ny3Hs5"); }

std::string OneServer(const std::string& members) {
  return absl::StrReplaceAll(absl::StrCat(R"({"mcpServers": {"sea": {)", members, "}}}"),
                             {{"SECRET!", FakeSecret()}});
}

class Vendors : public Imports {
 protected:
  // Stages it, and gives the first entry's values in one line, without the two empty lists.
  std::string Staged(const std::string& document, const Flags& flags = {}) {
    const absl::StatusOr<Outcome> outcome = Run(document, flags, /*apply=*/false);
    if (!outcome.ok()) return Message(outcome.status());
    const std::string file =
        ReadFile(client::StringMember(client::ParseJson(outcome->json), "staged"), kMiB).value();
    seen_ = outcome->text + outcome->json + file;
    const client::Json entry = client::ParseJson(file)["manifest"]["servers"][0];
    std::vector<std::string> parts;
    for (const client::Json& value : entry) {
      if (!value.empty()) parts.push_back(client::DumpJson(value));
    }
    return absl::StrReplaceAll(absl::StrJoin(parts, " "), {{"\"", ""}});
  }

  std::string StagedLine(const std::string& line) {
    return Staged("", {.arguments = absl::StrSplit(line, ' ')});
  }

  std::string seen_;  // All that the last import printed or wrote.
};

TEST_F(Vendors, ANameSaysWhichRegistryOrIsInOnlyOne) {
  const Table cases = {
      {"npm:tides", "tides stdio [npx,-y,tides@2.0.0]"},
      {"@sea/mcp@next", "sea stdio [npx,-y,@sea/mcp@3.0.0-rc.1]"},
      {"pypi:mcp-server-tides", "tides stdio [uvx,mcp-server-tides@3.1]"},
      {"tides[cli]==1.0", "tides stdio [uvx,tides[cli]@1.0]"},
      {"only-js", "only-js stdio [npx,-y,only-js@2.0.0]"},
      {"only-py@1.5", "only-py stdio [uvx,only-py@1.5]"},
      {"uvx tides --port '8 0'", "tides stdio [uvx,tides@3.1,--port,8 0]"},
      {"tides", "write npm:tides or pypi:tides"},
      {"unpublished", "is no file, and no package"},
      {"npm:unpublished", "there is no unpublished"},
      {"npm:../tides", "not the name of a package on npm"},
      {"absent.json", "No such file"},
      {"docs/absent", "No such file"},
  };
  for (const auto& [source, entry] : cases) {
    EXPECT_THAT(Staged("", {.source = source}), HasSubstr(entry)) << source;
  }
  answers_ = {"PyPI"};
  EXPECT_EQ(Staged("", {.source = "tides", .arguments = {"-v"}}), "tides stdio [uvx,tides@3.1,-v]");
  EXPECT_EQ(Staged("", {.url = "https://mcp.sea.test/sse", .oauth = true}),
            "sea sse https://mcp.sea.test/sse {type:oauth}");
}

TEST_F(Vendors, ACommandLineIsReadThroughItsWrappers) {
  const Table cases = {
      {"npx -y @sea/server-tides@latest --metric",
       "tides stdio [npx,-y,@sea/server-tides@2.0.0,--metric]"},
      {"npx --yes --package=tides@1.0.0 tide-cli x",
       "tides stdio [npx,-y,-p,tides@1.0.0,tide-cli,x]"},
      {"cmd /c C:\\nodejs\\npx.cmd -y tides", "tides stdio [npx,-y,tides@2.0.0]"},
      {"env UNIT=m pnpm dlx tides", "tides stdio [npx,-y,tides@2.0.0] {UNIT:m}"},
      {"npm exec -- tides", "tides stdio [npx,-y,tides@2.0.0]"},
      {"/home/me/.local/bin/uvx -q --python 3.12 tides", "tides stdio [uvx,tides@3.1]"},
      {"uv tool run --from sea.tides@latest sea.tides.exe -v",
       "sea-tides stdio [uvx,--from,sea.tides==3.1,sea.tides,-v]"},
      {"/opt/nvm/bin/node /srv/old/a.js", "node stdio [node,/srv/old/a.js]"},
      {"claude mcp add -s user Sea -e UNIT=m -- npx tides",
       "sea stdio [npx,-y,tides@2.0.0] {UNIT:m}"},
      {"claude mcp add sea uvx tides -t", "sea stdio [uvx,tides@3.1,-t]"},
      {"claude mcp add --transport sse sea https://a.test/e -H X-Region:eu",
       "sea sse https://a.test/e {X-Region:eu}"},
      {"codex mcp add sea --url https://a.test --bearer-token-env-var KEY",
       "sea http https://a.test {type:bearer,token:${KEY}}"},
      {"npx -y mcp-remote@latest https://mcp.sea.test/sse 9696",
       "sea sse https://mcp.sea.test/sse"},
      {"npx mcp-remote --transport http-only https://sea.test/sse",
       "sea http https://sea.test/sse"},
  };
  for (const auto& [line, entry] : cases) EXPECT_EQ(StagedLine(line), entry) << line;
}

TEST_F(Vendors, ACommandThatSandyCannotHostSaysWhy) {
  const Table cases = {
      {"docker run -i --rm mcp/tides", "a container image"},
      {"uv --directory /srv/tides run tides", "a source checkout"},
      {"uvx --from git+https://a.test/tides tides", "cannot be pinned"},
      {"npx github:sea/tides", "cannot be pinned"},
      {"npx tides@^1", "--pin VERSION"},
      {"uvx tides>=1", "--pin VERSION"},
      {"uvx --with extra tides", "uvx's option \"--with\""},
      {"npx --registry=https://a.test tides", "npx's option \"--registry\""},
      {"npx -y", "names nothing to run"},
      {"cmd /c", "its command is empty"},
      {"npx mcp-remote", "given no URL"},
      {"npx mcp-remote https://a.test --resource x", "mcp-remote's option \"--resource\""},
      {"npx tides /path/to/charts", "its argument 1 is a placeholder"},
      {"npx tides --project=<id>", "its argument 1 is a placeholder"},
      {"/usr/bin/sandy-mcp", "Sandy itself"},
  };
  for (const auto& [line, why] : cases) EXPECT_THAT(StagedLine(line), HasSubstr(why)) << line;
}

TEST_F(Vendors, EachEditorsLayoutIsFound) {
  for (
      const char* layout : {
          R"({"theme": "dark", "mcp": {"allowed": []}, "mcpServers": {"tides": ENTRY}})",
          R"({"inputs": [], "servers": {"tides": ENTRY}})",
          R"({"editor.tabSize": 2, "mcp": {"servers": {"tides": ENTRY}}})",
          R"({"mcp": {"tides": {"type": "local", "command": ["npx", "tides"], "environment": {"N": 1}}}})",
          R"({"context_servers": {"tides": {"command": {"path": "npx", "args": ["tides"], "env": {"N": 1}}}}})",
          R"({"mcpServers": {"Tides!": {"command": "npx -y tides", "env": {"N": "1"}, "autoApprove": ["x"]}}})",
          R"({"servers": {"潮": {"command": "cmd", "args": ["/c", "npx -y tides"], "env": {"N": "1"}}}})",
          R"("mcpServers": {"tides": ENTRY},)",
          R"("tides": ENTRY)",
          "ENTRY",
      }) {
    const std::string document = absl::StrReplaceAll(
        layout, {{"ENTRY", R"({"command": "npx", "args": ["-y", "tides"], "env": {"N": "1"}})"}});
    EXPECT_EQ(Staged(document), "tides stdio [npx,-y,tides@2.0.0] {N:1}") << layout;
  }
}

TEST_F(Vendors, EachEditorsRemoteIsRead) {
  const Table cases = {
      {R"("serverUrl": "https://a.test/context7/mcp")", "http https://a.test/context7/mcp"},
      {R"("httpUrl": "https://a.test/sse", "includeTools": ["a", "b"], "excludeTools": ["b"])",
       "http https://a.test/sse [a]"},
      {R"("type": "sse", "url": "https://a.test", "tools": ["*"])", "sse https://a.test"},
      {R"("url": "https://a.test", "headers": {"Authorization": "Bearer ${env:MY_KEY}"})",
       "http https://a.test {type:bearer,token:${MY_KEY}}"},
      {R"("url": "https://a.test", "headers": {"X-Key": "$MY_KEY", "X-Site": "${SITE:-eu}"})",
       "http https://a.test {X-Key:${MY_KEY},X-Site:eu}"},
      {R"("url": "https://a.test", "headers": {"Authorization": "Sentry-Bearer ${input:key}"})",
       "http https://a.test {Authorization:Sentry-Bearer ${SEA_TOKEN}}"},
      {R"("url": "https://a.test", "oauth": {"enabled": true, "clientId": "app", "scopes": ["r"]})",
       "http https://a.test {type:oauth,client_id:app,scopes:[r]}"},
      {R"("command": "npx", "args": ["mcp-remote", "https://a.test", "--header", "Authorization:${H}",
          "--header", "X-Site: ${S}"], "env": {"H": "Bearer <token>", "S": "eu"})",
       "http https://a.test {type:bearer,token:${SEA_TOKEN}} {X-Site:eu}"},
  };
  for (const auto& [members, entry] : cases) EXPECT_EQ(Staged(OneServer(members)), "sea " + entry);
}

TEST_F(Vendors, InputsAndReferencesBecomeTheUsersVariables) {
  EXPECT_EQ(
      Staged(
          R"({"inputs": [{"id": "key", "password": true, "default": "x"}, {"id": "unit", "default": "m"}],
      "servers": {"sea": {"command": "node", "env": {"apiKey": "${input:key}", "UNIT": "${input:unit}",
          "A": "${env:OTHER}", "B": "{env:OTHER}", "C": "${OTHER:-}", "D": "${workspaceFolder}/d"}}}})"),
      "sea stdio [node] {apiKey:${APIKEY},UNIT:m,A:${OTHER},B:${OTHER},C:${OTHER},D:${D}}");
  EXPECT_THAT(seen_, HasSubstr("add --apply --allow-env APIKEY --allow-env OTHER --allow-env D,"));
}

TEST_F(Vendors, NoSecretIsWrittenOrShown) {
  const std::string run = R"("command": "npx", "args": ["tides")";
  const std::string remote = R"("url": "https://a.test", )";
  const Table cases = {
      {run + R"(], "env": {"API_TOKEN": "SECRET!", "LOG": "debug"})",
       "{API_TOKEN:${API_TOKEN},LOG:debug}"},
      {run + R"(], "env": {"HARMLESS": "SECRET!"})", "{HARMLESS:${HARMLESS}}"},
      {run + R"(], "env": {"DB": "postgres://me:SECRET!@db/x"})", "{DB:${DB}}"},
      {run + R"(], "env": {"H": "{\"Authorization\": \"Bearer SECRET!\"}"})", "{H:${H}}"},
      {run + R"(], "env": {"TOKEN": "${TOKEN:-SECRET!}", "PW": "$SECRET!"})",
       "{TOKEN:${TOKEN},PW:${PW}}"},
      {run + R"(], "env": {"TOKEN=SECRET!": "x"})", "a variable's name has"},
      {run + R"(, "--api-key", "SECRET!", "--token=SECRET!", "-v"])", "[npx,-y,tides@2.0.0,-v]"},
      {run + R"(, "postgres://me:SECRET!@db/x"])", "its argument 1 is"},
      {run + R"(, "-k", "SECRET!"])", "its argument 2 is"},
      {R"("command": "TOKEN=SECRET! npx tides")", "{TOKEN:${TOKEN}}"},
      {R"("command": "uvx", "args": ["--from", "a@git+https://SECRET!@a.test", "a"])",
       "cannot be pinned"},
      {R"("command": "docker", "args": ["run", "-e", "TOKEN=SECRET!"])", "a container image"},
      {R"("command": "npx", "args": ["mcp-remote", "https://a.test", "--header", "SECRET!"])",
       "Name: value"},
      {R"("command": "npx", "args": ["mcp-remote", "https://a.test", "--header", "X-A:${KEY}"],
          "env": {"KEY": "SECRET!"})",
       "{X-A:${KEY}}"},
      {remote + R"("headers": {"Authorization": "Bearer SECRET!"})", "token:${SEA_TOKEN}"},
      {remote + R"("headers": {"Authorization": "SECRET!"})", "{Authorization:${SEA_TOKEN}}"},
      {remote + R"("headers": {"Authorization": "Basic SECRET!"})", "Basic ${SEA_TOKEN}"},
      {remote + R"("headers": {"X-Api-Key": "SECRET!", "X-B": "${B} SECRET!"})",
       "{X-Api-Key:${SEA_API_KEY},X-B:${SEA_B}}"},
      {remote + R"("auth": {"CLIENT_ID": "app", "CLIENT_SECRET": "SECRET!"})",
       "${SEA_CLIENT_SECRET}"},
      {R"("url": "https://a.test/mcp?apiKey=SECRET!")", "--url URL"},
      {R"("url": "https://a.test/s/SECRET!/mcp")", "--url URL"},
      {R"("url": "https://me:SECRET!@a.test")", "--url URL"},
  };
  for (const auto& [members, expected] : cases) {
    seen_.clear();
    const std::string result = Staged(OneServer(members));
    EXPECT_THAT(result, HasSubstr(expected)) << members;
    EXPECT_THAT(result + seen_, Not(HasSubstr(FakeSecret().substr(4, 8)))) << members;
  }

  const std::string manifest = absl::StrCat(
      R"({"servers": [{"name": "sea", "transport": "stdio", "command": ["node"], "env": {"TOKEN": ")",
      FakeSecret(), R"("}}]})");
  EXPECT_EQ(Staged(manifest), "sea stdio [node] {TOKEN:${TOKEN}}");
}

TEST_F(Vendors, APlaceholderIsNotCopiedAndASettingIs) {
  const auto value_of = [this](const std::string& name, const std::string& value) {
    const std::string entry = Staged(
        OneServer(absl::StrCat(R"("command": "node", "env": {")", name, R"(": ")", value, "\"}")));
    return entry.substr(entry.find(':') + 1);
  };
  for (const char* value : {"<YOUR_SITE>", "YOUR_SITE", "https://your-site.test", "site-goes-here",
                            "xxxx", "sk-...", "{site}", "[SITE]", "/path/to/site", "changeme",
                            "/Users/username/site", "%APPDATA%/site"}) {
    EXPECT_EQ(value_of("SITE", value), "${SITE}}") << value;
  }
  for (const char* value : {"", "api_token", "API_TOKEN", "hunter"}) {
    EXPECT_EQ(value_of("API_TOKEN", value), "${API_TOKEN}}") << value;
  }
  const Table settings = {
      {"LOG_LEVEL", "ERROR"},           {"SITE", "https://sea.test:8443/api/v2"},
      {"USE_TOKEN", "false"},           {"SPACE_KEY", "ENG"},
      {"TOOLSETS", "repos,issues"},     {"MAX_TOKENS", "100000"},
      {"TOKEN_FILE", "/srv/old/token"}, {"GREETING", "yours sincerely"}};
  for (const auto& [name, value] : settings) EXPECT_EQ(value_of(name, value), value + "}") << name;
}

TEST_F(Vendors, OneUnusableServerDoesNotStopTheOthers) {
  const std::string file = R"({"mcpServers": {
      "tides": {"command": "npx", "args": ["tides"], "env": {"SITE": "https://api.sea.test"}},
      "box": {"command": "docker", "args": ["run", "box"]},
      "gone": {"command": "uvx", "args": ["unpublished"]},
      "odd": {"command": "npx", "args": "tides"},
      "old": {"command": "node"},
      "off": {"command": "node", "disabled": true},
      "ftp": {"url": "ftp://a.test"},
      "far": {"url": "https://far.test/mcp"}}})";
  const std::string review =
      Applied(file, {.tools = {"tides=high;far=low;box=x"}, .allow_host = {"far.test", "a.test"}});
  ASSERT_EQ(config_.servers.size(), 3U);
  EXPECT_THAT(config_.servers[1].hosts, ElementsAre("a.test"));
  EXPECT_THAT(config_.servers[1].paths, IsEmpty());
  for (const char* line :
       {"skipped: box: it runs a container image", "skipped: gone: there is no unpublished",
        "skipped: odd: args: must be an array", "skipped: old: that name is in use",
        "skipped: off: the file has it disabled", "skipped: ftp: url: must be an http",
        "it may need --allow-host api.sea.test\n"}) {
    EXPECT_THAT(review, HasSubstr(line));
  }

  Applied(file, {.name = "on", .servers = {"off"}, .tools = {"x"}});
  EXPECT_EQ(server_.name + server_.program, "onnode");
  ExpectFailure(file, {.servers = {"box", "gone"}}, kRefused,
                "can use none of its servers:\n  box:");
  ExpectFailure(file, {.servers = {"tide"}}, kUsage, "this file has tides, box");
  ExpectFailure(file, {.pin = "1.0.0"}, kUsage, "choose it with --server");
  ExpectFailure(file, {.allow_env = {"KEY"}}, kUsage, "no server asks for KEY");
}

TEST_F(Vendors, AwsIsSuggestedAndOnlyTheUserGivesIt) {
  const auto aws = [](const std::string& env) {
    return OneServer(R"("command": "uvx", "args": ["awslabs.sea-mcp-server@latest"], "env": {)" +
                     env + "}");
  };
  const std::string example = aws(R"("AWS_PROFILE": "your-aws-profile", "AWS_REGION": "us-east-1",
                                     "AWS_SECRET_ACCESS_KEY": "SECRET!")");
  EXPECT_THAT(Applied(example, {.tools = {"x"}, .yes = true}),
              AllOf(HasSubstr("it seems to use AWS; --allow-aws or --profile NAME"),
                    HasSubstr("decide: AWS_PROFILE, AWS_SECRET_ACCESS_KEY\n")));
  EXPECT_FALSE(server_.aws);
  EXPECT_THAT(Applied(example, {.tools = {"x"}, .allow_aws = true}),
              HasSubstr("reads:   AWS, with your AWS_* variables or grant's credentials\n"));
  EXPECT_EQ(server_.aws.value().region, "us-east-1");

  const std::string named = aws(R"("AWS_PROFILE": "prod")");
  Reset();
  ExpectFailure(named, {.tools = {"x"}, .allow_aws = true}, kRefused, "add: --profile prod");
  Applied(named, {.tools = {"x"}, .profiles = {"dev"}});
  EXPECT_THAT(server_.aws.value().profiles, ElementsAre("dev"));
  answers_ = {"y"};
  Applied(named, {.tools = {"x"}, .yes = true});
  EXPECT_EQ(prompts_, "Let sea read AWS, with your profile prod? [y/N] ");
  EXPECT_THAT(server_.aws.value().profiles, ElementsAre("prod"));
}

TEST_F(Vendors, KubernetesGoesOnlyToTheServersThatUseIt) {
  const std::string file = R"({"servers": {"plain": {"command": "node"},
      "pods": {"command": "npx", "args": ["pods"], "env": {"KUBECONFIG": "/home/me/.kube/config"}}}})";
  Applied(file, {.tools = {"plain=x;pods=x"}, .kube_contexts = {"dev"}});
  EXPECT_FALSE(config_.servers.at(1).kubernetes);
  EXPECT_THAT(server_.kubernetes.value().contexts, ElementsAre("dev"));
  EXPECT_THAT(server_.env, IsEmpty());
  Reset();
  ExpectFailure(file, {.allow_aws = true}, kUsage, "a server that runs here and uses AWS");
}

}  // namespace
}  // namespace sandy::importer::vendors_test
