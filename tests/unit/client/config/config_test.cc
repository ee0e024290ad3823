#include "client/config/config.h"

#include <sys/stat.h>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/config/mcp_config.h"
#include "client/config/values.h"
#include "tests/support/scratch.h"

namespace sandy::config::config_test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using Cases = std::vector<std::pair<std::string, std::string>>;

constexpr const char* kReach =
    R"("sandbox": {"allowed_network": ["API.tide.test", "*.maps.test:8443"], "allowed_paths": ["/srv/tides/"]})";

std::string Entry(const std::string& members) {
  return absl::StrCat(R"({"name": "tides", "allowed_tools": ["high", "reset"], )", members, "}");
}
std::string Stdio(const std::string& command, const std::string& more = "") {
  return Entry(absl::StrCat(R"("transport": "stdio", "command": [)", command, "]",
                            more.empty() ? "" : ",", more));
}
std::string Remote(const std::string& url, const std::string& more = "") {
  return Entry(
      absl::StrCat(R"("transport": "sse", "url": ")", url, "\"", more.empty() ? "" : ",", more));
}

class Configs : public ::testing::Test {
 protected:
  absl::StatusOr<Config> With(const std::string& settings, const std::string& servers = "") {
    scratch_.Write("servers.json", absl::StrCat(R"({"servers": [)", servers, "]}"));
    return Load(
        scratch_.Write("sandy.json", absl::StrCat(R"({"mcp_servers": "./servers.json")",
                                                  settings.empty() ? "" : ",", settings, "}")));
  }

  static void ExpectRefused(const absl::Status& status, const std::string& fault) {
    EXPECT_TRUE(absl::IsPermissionDenied(status)) << fault << ": " << status;
    EXPECT_THAT(Message(status), HasSubstr(fault));
    EXPECT_THAT(Message(status), Not(HasSubstr("hunter2")));
  }

  Scratch scratch_;
};

TEST_F(Configs, AReferenceThatNothingWouldExpandIsRefused) {
  ExpectRefused(With("", Stdio(R"("node", "--token=${TOKEN}")")).status(), "not expand ${TOKEN}");
  ExpectRefused(With(kReach, Remote("https://api.tide.test/${TOKEN}")).status(),
                "not expand ${TOKEN}");
  EXPECT_TRUE(With("", Stdio(R"("/bin/sh", "-c", "serve ${TOKEN}")")).ok());
}

TEST_F(Configs, TheSmallestGrantsNothing) {
  const absl::StatusOr<Config> config = With("", Stdio(R"("node")"));
  ASSERT_TRUE(config.ok()) << config.status();
  EXPECT_EQ(config->runtime, "custom");
  EXPECT_EQ(config->report_dir, config->dir + "/reports");
  EXPECT_FALSE(config->log_payloads);
  EXPECT_THAT(config->servers.at(0).hosts, IsEmpty());
  EXPECT_THAT(config->servers.at(0).paths, IsEmpty());
  EXPECT_THAT(config->unused, IsEmpty());
  EXPECT_THAT(config->notes, IsEmpty());
}

TEST_F(Configs, EveryKeyOfTheOriginalLoadsAndThoseWithNoEffectAreNamed) {
  const absl::StatusOr<Config> config = With(
      R"("mode": "standalone",
         "llm": {"provider": "local", "model": "m", "model_path": "m.gguf", "api_key": null,
                 "engine": {"type": "llama-server", "command": ["x"], "host": "::1", "port": 8081}},
         "sandbox": {"runtime": "firejail", "allowed_paths": ["/srv"], "allowed_network": ["a.test"],
                     "max_memory_mb": 256, "max_cpu_percent": 50, "enforce_memory_limit": true},
         "report_output_dir": "/var/out/../reports/",
         "policy": {"confirmation_required": ["delete", "overwrite"], "undo_depth": 0, "dry_run_default": false,
                    "audit_payload_logging": true, "ignore_patterns": [], "approval_ttl_seconds": 60},
         "preferences": {"default_report_format": "pdf", "max_concurrent_mcp_calls": 2,
                         "stream_progress": false, "max_planning_rounds": 2},
         "templates": {"path": "t.json"},
         "write_allowlist": [{"server": "tides", "tool": "reset", "args": {"type": "object"}}])",
      Remote("https://a.test/mcp?x=1",
             R"("version": "1.0.0-rc.1+b7", "capabilities": ["high", "reset", "low"],
         "auth": {"type": "bearer", "token": "${T}", "ca_bundle_path": "ca.pem"})"));
  ASSERT_TRUE(config.ok()) << config.status();
  EXPECT_THAT(config->unused,
              ElementsAre("sandbox.enforce_memory_limit", "policy.confirmation_required",
                          "policy.undo_depth", "policy.dry_run_default", "policy.ignore_patterns",
                          "policy.approval_ttl_seconds", "preferences.default_report_format",
                          "preferences.max_planning_rounds", "servers[tides].auth.ca_bundle_path",
                          "write_allowlist[0].args"));
  EXPECT_EQ(config->report_format, "markdown");
  EXPECT_EQ(config->report_dir, "/var/reports");
  EXPECT_EQ(config->templates_path, config->dir + "/t.json");
  EXPECT_EQ(config->llm.model_path, config->dir + "/m.gguf");
  EXPECT_THAT(config->llm.engine.command, ElementsAre("x"));
  EXPECT_EQ(config->llm.engine.port, 8081U);

  const absl::StatusOr<v1::McpConfig> sent =
      ToMcpConfig(*config, true, nullptr, {{"T", "hunter2"}});
  ASSERT_TRUE(sent.ok()) << sent.status();
  EXPECT_EQ(
      sent->ShortDebugString(),
      absl::StrCat(
          "path: \"", config->path, "\" runtime: \"firejail\" servers { name: \"tides\" ",
          R"(remote { url: "https://a.test/mcp?x=1" sse: true headers { name: "authorization" )",
          R"(value: "Bearer hunter2" secrets: "hunter2" } } allowed_tools: "high" )",
          R"(allowed_tools: "reset" write_tools: "reset" max_concurrent_calls: 2 } )",
          "memory_mb: 256 cpu_percent: 50 offline: true log_payloads: true ", "sources: \"",
          config->dir, "\" sources: \"", config->manifest_path, "\""));
}

TEST_F(Configs, AFaultInTheConfigNamesFileKeyAndRemedy) {
  const Cases cases = {
      {R"("sandbox": {"allowedNetwork": []})",
       R"(sandbox.allowedNetwork: unknown key; did you mean "allowed_network"?)"},
      {R"("\u001b[2J": 1)", R"(["\u001b[2J"]: unknown key; use one of: mode, llm)"},
      {R"("sandbox": {"runtime": "dokcer"})",
       R"(sandbox.runtime: "dokcer" is not known; did you mean "docker"?)"},
      {R"("sandbox": [])", "sandbox: must be an object, not an array"},
      {R"("sandbox": {"allowed_paths": ["/a/../b"]})",
       "sandbox.allowed_paths[0]: \"/a/../b\" must be an absolute"},
      {R"("sandbox": {"allowed_paths": ["data"]})",
       "sandbox.allowed_paths[0]: \"data\" must be an absolute"},
      {R"("sandbox": {"allowed_network": ["https://a.test"]})",
       "sandbox.allowed_network[0]: must be HOST"},
      {R"("sandbox": {"allowed_network": ["a.test", "*"]})",
       "sandbox.allowed_network[1]: must be HOST"},
      {R"("sandbox": {"allowed_network": ["a.test:0"]})",
       "sandbox.allowed_network[0]: must be HOST"},
      {R"("sandbox": {"max_cpu_percent": 101})",
       "sandbox.max_cpu_percent: must be a whole number from 1 to 100"},
      {R"("sandbox": {"max_memory_mb": 1.5})", "sandbox.max_memory_mb: must be a whole number"},
      {R"("llm": {"provider": "remote"})", "llm.endpoint: is missing"},
      {R"("llm": {"api_key": "hunter2"})", "llm.api_key: must be a reference"},
      {R"("llm": {"endpoint": "https://me:hunter2@a.test"})", "llm.endpoint: must be an http"},
      {R"("policy": {"audit_payload_logging": "false"})",
       "policy.audit_payload_logging: must be true or false"},
      {R"("report_output_dir": "a\u0000b")", "report_output_dir: must not hold a NUL"},
      {R"("write_allowlist": [{"server": "tide", "tool": "reset"}])",
       "write_allowlist[0].server: \"tide\" is not in"},
      {R"("write_allowlist": [{"server": "tides", "tool": "rest"}])",
       "write_allowlist[0].tool: \"rest\" is not in"},
  };
  for (const auto& [settings, fault] : cases) {
    ExpectRefused(With(settings, Stdio(R"("node")")).status(), "sandy.json: " + fault);
  }
}

TEST_F(Configs, AFaultInTheManifestNamesFileKeyAndRemedy) {
  const std::string node = R"("node")";
  const Cases cases = {
      {Stdio(node) + "," + Stdio(node), "servers[1].name: \"tides\" names two servers"},
      {R"({"name": "Tides"})", "servers[0].name: \"Tides\" must be a lower-case"},
      {Stdio(node, R"("version": "^1.0.0")"), "servers[0].version: \"^1.0.0\" must be an exact"},
      {Stdio(node, R"("capabilities": ["high"])"),
       "servers[0].allowed_tools[1]: \"reset\" is not in"},
      {Stdio(node, R"("url": "https://api.tide.test")"), "servers[0].url: is only for"},
      {Stdio(node, R"("env": {"A": "Bearer ${hunter2}"})"),
       "servers[0].env.A: must be a reference"},
      {Stdio(node, R"("env": {"A=B": ""})"), "servers[0].env[\"A=B\"]: a variable's name"},
      {Stdio(node, R"("secret_hosts": {"A": ["api.tide.test"]})"),
       "servers[0].secret_hosts.A: is not in"},
      {Stdio(node, R"("env": {"A": "${A}"}, "secret_hosts": {"A": []})"),
       "servers[0].secret_hosts.A: must name"},
      {Stdio(node, R"("env": {"A": "${A}"}, "secret_hosts": {"A": null})"),
       "servers[0].secret_hosts.A: must name"},
      {Stdio(node, R"("env": {"A": "${A}"}, "secret_hosts": {"A": ["b.test"]})"),
       "servers[0].secret_hosts.A: b.test is not in"},
      {Stdio(node, R"("allowed_network": ["api.tide.test:22"])"),
       "servers[0].allowed_network: api.tide.test:22 is not in"},
      {Stdio(node, R"("allowed_paths": ["/srv/tides2"])"),
       "servers[0].allowed_paths: \"/srv/tides2\" is not within"},
      {Stdio(node, R"("max_retries": 6)"),
       "servers[0].max_retries: must be a whole number from 0 to 5"},
      {Stdio(R"("npx", "a@1.0.0")", R"("integrity": "sha512-AAAA")"),
       "servers[0].integrity: must be"},
      {Stdio(""), "servers[0].command: must start with a program"},
      {Stdio(R"("npx", "-y")"), "servers[0].command: npx is given nothing to run"},
      {Stdio(R"("npx", "a")"), "servers[0].command: \"a\" has no exact version"},
      {Stdio(R"("npx", "a@latest")", R"("version": "1.0.0")"),
       "servers[0].command: \"a@latest\" has no exact version"},
      {Stdio(R"("npx", "github:a/b")"), "servers[0].command: \"github:a/b\" is not the name of"},
      {Stdio(R"("npx", "--registry=x", "a@1.0.0")"),
       "servers[0].command: Sandy installs the package itself"},
      {Stdio(R"("npx", "-p", "a@1.0.0", "-p", "b@1.0.0", "a")"),
       "servers[0].command: a server is one package"},
      {Stdio(R"("uvx", "-q")"), "servers[0].command: uvx is given nothing to run"},
      {Stdio(R"("uvx", "a")"), "servers[0].command: \"a\" has no exact version"},
      {Stdio(R"("uvx", "a@latest")", R"("version": "1.0")"),
       "servers[0].command: \"a@latest\" has no exact version"},
      {Stdio(R"("uvx", "a>=1.0")"), "servers[0].command: \"a>=1.0\" has no exact version"},
      {Stdio(R"("uvx", "a==1.*")"), "servers[0].command: \"a==1.*\" has no exact version"},
      {Stdio(R"("uvx", "--from", "git+https://b.test/a@1.0", "a")"),
       "servers[0].command: \"git+https://b.test/a@1.0\" is not the name of"},
      {Stdio(R"("uvx", "--with", "b", "a@1.0")"),
       "servers[0].command: uvx's option \"--with\" cannot be followed: a server is one package"},
      {Stdio(R"("pipx", "run", "--index-url=https://b.test", "a==1.0")"),
       "servers[0].command: pipx's option \"--index-url\" cannot be followed: packages come only"},
      {Stdio(R"("uvx", "-p3.12", "a@1.0")"),
       "servers[0].command: uvx's option \"-p\" cannot be followed: a server runs on the host's"},
      {Stdio(R"("uvx", "--from=a@1", "--from=b@1", "a")"),
       "servers[0].command: a server is one package"},
      {Stdio(R"("uvx", "a@1.0")", R"("integrity": "sha256:abc")"),
       "servers[0].integrity: must be \"sha256:\""},
      {Stdio(R"("npx", "a@1.0.0")", R"("version": "1.0")"), "servers[0].version: \"1.0\" must be"},
      {Remote("https://api.tide.test:8443/"),
       "servers[0].url: its host is not allowed; add \"api.tide.test:8443\""},
      {Remote("https://api.tide.test@b.test/"), "servers[0].url: must be an http"},
      {Remote("https://api.tide.test", R"("auth": {"type": "bearer", "token": "hunter2"})"),
       "servers[0].auth.token: must be a reference"},
  };
  for (const auto& [servers, fault] : cases) {
    ExpectRefused(With(kReach, servers).status(), "servers.json: " + fault);
  }
}

TEST_F(Configs, CredentialsThatWouldNotWorkOrAreWrittenOutFailToLoad) {
  const std::string token = "ghp_" + std::string("a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8");
  const Cases cases = {
      {R"("auth": {"type": "mtls"})", "auth.type: Sandy cannot present a client certificate"},
      {R"("auth": {"type": "digest"})", R"(auth.type: "digest" is not known)"},
      {R"("auth": {"type": "bearer"})", "auth.token: is missing"},
      {R"("auth": {"type": "api_key", "token": null})", "auth.token: is missing"},
      {R"("auth": {"type": "basic", "username": "ada"})", "auth.password: is missing"},
      {R"("auth": {"type": "basic", "password": "${P}"})", "auth.username: is missing"},
      {R"("auth": {"type": "basic", "username": "ada", "password": "hunter2"})",
       "auth.password: must be a reference"},
      {R"("auth": {"type": "oauth", "client_id": "a", "client_secret": "hunter2"})",
       "auth.client_secret: must be a reference"},
      {R"("auth": {"type": "oauth", "client_secret": "${S}"})", "auth.client_id: is missing"},
      {R"("auth": {"type": "oauth", "client_id": "a", "token_url": "https://a.test/t"})",
       "auth.token_url: chooses the client-credentials grant"},
      {R"("auth": {"type": "oauth", "redirect_uri": "http://a.test/back"})",
       "auth.redirect_uri: must be on this machine"},
      {R"("auth": {"type": "oauth", "scopes": ["a b"]})", "auth.scopes: each scope"},
      {R"("auth": {"type": "oauth"}, "headers": {"authorization": "${A}"})", "so does headers"},
      {R"("headers": {"Authorization": "Bearer hunter2"})", "must take its secret from"},
      {R"("headers": {"DD_API_KEY": "hunter2"})", "must take its secret from"},
      {R"("headers": {"Cookie": "a=hunter2"})", "must take its secret from"},
      {R"("headers": {"X-Note": ")" + token + R"("})", "must take its secret from"},
      {R"("headers": {"X-Note": "${A} )" + token + R"("})", "must take its secret from"},
      {R"("headers": {"X-Key": "${input:hunter2}"})", "each reference in it must be like"},
      {R"("headers": {"X-Key": "${KEY"})", "each reference in it must be like"},
      {R"("headers": {"X-A": "a\r\nHost: b"})", "must be one line"},
      {R"("headers": {"X A": "a"})", "must be a header's name"},
      {R"("headers": {"X-A": "a", "x-a": "b"})", "is given twice"},
      {R"("headers": {"Host": "a"})", "where a request goes"},
      {R"("headers": {"Content_Length": "1"})", "how a request is framed"},
      {R"("headers": {"X-HTTP-Method-Override": "PUT"})", "a request's method"},
      {R"("headers": {"Accept-Encoding": "gzip"})", "could hide a secret"},
      {R"("headers": {"Mcp-Session-Id": "${S}"})", "part of the MCP protocol"},
  };
  for (const auto& [members, fault] : cases) {
    ExpectRefused(With(kReach, Remote("https://api.tide.test", members)).status(), fault);
  }
  ExpectRefused(With("", Stdio(R"("node")", R"("headers": {})")).status(), "headers: is only for");
}

TEST_F(Configs, EachHeaderIsSentWithItsSecrets) {
  const std::string login = absl::Base64Escape("ada@a.test:hunter2");
  const client::Environment variables = {{"KEY", "hunter2"},
                                         {"REGION", "eu-west"},
                                         {"USER", "ada@a.test"},
                                         {"WHOLE", "Basic " + login},
                                         {"TORN", "hunter2\n"}};
  const auto sent = [&](const std::string& members) {
    const Config config = With(kReach, Remote("https://api.tide.test", members)).value();
    const absl::StatusOr<v1::McpConfig> made = ToMcpConfig(config, false, nullptr, variables);
    if (!made.ok()) return Message(made.status());
    std::string text;
    for (const v1::McpHeader& header : made->servers(0).remote().headers()) {
      absl::StrAppend(&text, header.name(), ": ", header.value(), " [",
                      absl::StrJoin(header.secrets(), "|"), "] ");
    }
    return text;
  };
  EXPECT_EQ(sent(R"("headers": {"DD_API_KEY": "${KEY}", "Authorization": "Token token=${KEY}",
                                "X-Region": "${REGION}", "X-Project-Key": "OPS", "X-A": "$1"})"),
            "dd_api_key: hunter2 [hunter2] authorization: Token token=hunter2 [hunter2] "
            "x-region: eu-west [] x-project-key: OPS [] x-a: $1 [] ");
  EXPECT_EQ(sent(R"("auth": {"type": "basic", "username": "${USER}", "password": "${KEY}"})"),
            absl::StrCat("authorization: Basic ", login, " [", login, "|hunter2] "));
  EXPECT_THAT(sent(R"("auth": {"type": "basic", "username": "${KEY}"})"), HasSubstr("|hunter2]"));
  EXPECT_THAT(sent(R"("headers": {"Authorization": "${WHOLE}"})"),
              HasSubstr(absl::StrCat("|", login, "|hunter2]")));
  EXPECT_THAT(sent(R"("headers": {"X-Key": "${UNSET}"})"),
              HasSubstr("UNSET is unset or empty, and headers.X-Key of tides"));
  EXPECT_THAT(sent(R"("headers": {"X-Key": "${TORN}"})"),
              AllOf(HasSubstr("must be one line"), Not(HasSubstr("hunter2"))));
}

TEST_F(Configs, NoServerGetsAFolderThatLeadsToTheLogins) {
  scratch_.Write("home/work/file", "");
  scratch_.Write("disk/local/state/sandy/logins/inner/file", "");
  fs::create_symlink(scratch_ / "disk/local", scratch_ / "home/.local");
  fs::create_symlink(scratch_ / "disk", scratch_ / "alias");
  const auto is_given = [this](const std::string& folder, const std::string& home) {
    const Config config =
        With(absl::StrCat(R"("sandbox": {"allowed_paths": [")", scratch_ / folder, "\"]}"),
             Stdio(R"("node")"))
            .value();
    return ToMcpConfig(config, false, nullptr, {{"HOME", scratch_ / home}})
               ->servers(0)
               .folders_size() == 1;
  };
  EXPECT_TRUE(is_given("home/work", "home"));
  for (const char* folder :
       {"home", "home/.local", "disk", "alias", "disk/local/state/sandy/logins",
        "disk/local/state/sandy/logins/inner"}) {
    EXPECT_FALSE(is_given(folder, "home")) << folder;
  }
  EXPECT_FALSE(is_given("home/work", "home/work")) << "before any login";
}

TEST_F(Configs, AnNpxCommandBecomesAPinnedPackage) {
  const Cases cases = {
      {R"("npx", "-y", "@sea/tides@1.2.3", "-y", "")",
       R"(package { spec: "@sea/tides@1.2.3" } args: "-y" args: "")"},
      {R"("/usr/bin/npx", "--yes", "--", "@sea/tides")",
       R"(package { spec: "@sea/tides@1.2.3" } allowed)"},
      {R"("npx", "--package=tides", "serve", "x")",
       R"(package { spec: "tides@1.2.3" bin: "serve" } args: "x")"},
      {R"("npx", "-p", "tides@2.0.0", "-y", "serve")",
       R"(package { spec: "tides@2.0.0" bin: "serve" } allowed)"},
      {R"("python3", "-m", "tides")", R"(program: "python3" args: "-m" args: "tides")"},
  };
  for (const auto& [command, expected] : cases) {
    const absl::StatusOr<Config> config = With("", Stdio(command, R"("version": "1.2.3")"));
    ASSERT_TRUE(config.ok()) << config.status();
    EXPECT_THAT(ToMcpConfig(*config, false)->ShortDebugString(), HasSubstr(expected));
    EXPECT_EQ(config->notes.size(), config->servers[0].package == "tides@2.0.0" ? 1U : 0U);
  }
}

TEST_F(Configs, AUvxCommandBecomesAPinnedPackage) {
  const Cases cases = {
      {R"("uvx", "Sea.Tides@2025.4", "--from", "")",
       R"(package { spec: "pypi:sea-tides@2025.4" } args: "--from" args: "")"},
      {R"("/usr/bin/uvx", "-q", "--", "tides")",
       R"(package { spec: "pypi:tides@2025.4" } allowed)"},
      {R"("uvx", "tides[sse, CLI] == 2025.04")", R"(spec: "pypi:tides[cli,sse]@2025.4" } allowed)"},
      {R"("uv", "tool", "run", "--from", "tides==2025.4", "serve", "x")",
       R"(package { spec: "pypi:tides@2025.4" bin: "serve" } args: "x")"},
      {R"("pipx", "run", "--spec=tides", "serve")", R"(@2025.4" bin: "serve" } allowed)"},
      {R"("uvx", "tides@2.0-rc.1")", R"(package { spec: "pypi:tides@2.0rc1" } allowed)"},
  };
  for (const auto& [command, expected] : cases) {
    const absl::StatusOr<Config> config = With("", Stdio(command, R"("version": "2025.4")"));
    ASSERT_TRUE(config.ok()) << config.status();
    EXPECT_THAT(ToMcpConfig(*config, false)->ShortDebugString(), HasSubstr(expected));
    EXPECT_EQ(config->notes.size(), config->servers[0].package == "pypi:tides@2.0rc1" ? 1U : 0U);
  }
  const std::string hash = "sha256:" + std::string(64, 'a');
  const std::string entry = Stdio(R"("uvx", "tides@1")", R"("integrity": ")" + hash + "\"");
  EXPECT_EQ(With("", entry).value().servers.at(0).integrity, hash);
  EXPECT_EQ(With("", Stdio(R"("uv", "run", "a.py")")).value().servers.at(0).program, "uv");
}

TEST_F(Configs, AnEntryNarrowsHostsAndPaths) {
  const auto reach = [this](const std::string& more) {
    const ServerConfig server = With(kReach, Stdio(R"("node")", more)).value().servers.at(0);
    return ::testing::PrintToString(std::pair(server.hosts, server.paths));
  };
  EXPECT_EQ(reach(""), R"(({ "api.tide.test", "*.maps.test:8443" }, { "/srv/tides" }))");
  EXPECT_EQ(reach(R"("allowed_network": [], "allowed_paths": [])"), "({}, {})");
  EXPECT_EQ(
      reach(R"("allowed_network": ["a.maps.test:8443"], "allowed_paths": ["/srv/tides/./1918"])"),
      R"(({ "a.maps.test:8443" }, { "/srv/tides/1918" }))");
}

TEST(Hosts, AreCoveredOnlyByTheSameNameOrAWiderPatternOnTheSamePort) {
  const std::vector<std::string> allowed = {"a.test", "*.b.test:8443", "x.c.test", "d.test:443",
                                            "[::1]:9"};
  for (const char* host : {"a.test", "a.test:80", "a.test:443", "x.b.test:8443", "*.b.test:8443",
                           "*.x.b.test:8443", "[::1]:9"}) {
    EXPECT_TRUE(CoversHost(allowed, ParseHost(host).value())) << host;
  }
  for (const char* host : {"a.test:81", "x.a.test", "b.test:8443", "xb.test:8443", "x.b.test",
                           "*.c.test", "*.test:8443", "d.test", "[::1]"}) {
    EXPECT_FALSE(CoversHost(allowed, ParseHost(host).value())) << host;
  }
}

TEST_F(Configs, ReferencesAreResolvedOnlyForTheDaemon) {
  const absl::StatusOr<Config> config = With(
      kReach,
      Stdio(
          R"("node")",
          R"("env": {"KEY": "${TIDE_KEY}", "UNIT": "$m"}, "secret_hosts": {"KEY": ["api.tide.test:443"]},
                                    "calls_per_minute": 20, "timeout_ms": 900, "max_retries": 0)"));
  ASSERT_TRUE(config.ok()) << config.status();
  ExpectRefused(ToMcpConfig(*config, false, nullptr, {}).status(),
                "TIDE_KEY is unset or empty, and env.KEY of tides");
  ExpectRefused(ToMcpConfig(*config, false, nullptr, {{"TIDE_KEY", ""}}).status(),
                "TIDE_KEY is unset");
  ExpectRefused(ToMcpConfig(*config, false, nullptr, {{"TIDE_KEY", "hunter2\xFF"}}).status(),
                "not UTF-8");
  EXPECT_THAT(
      ToMcpConfig(*config, false, nullptr, {{"TIDE_KEY", "k"}})->ShortDebugString(),
      AllOf(
          HasSubstr(
              R"(env { name: "KEY" value: "k" hosts: "api.tide.test:443" from_reference: true } env { name: "UNIT" value: "$m" })"),
          HasSubstr("calls_per_minute: 20 timeout_ms: 900 max_retries: 0")));
}

TEST_F(Configs, AFolderIsSentByItsRealPathAndIdentity) {
  const std::string file = scratch_.Write("real/file", "");
  fs::create_symlink("real", scratch_ / "link");
  const absl::StatusOr<Config> config =
      With(absl::StrCat(R"("sandbox": {"allowed_paths": [")", scratch_ / "gone", "\",\"", file,
                        "\",\"", scratch_ / "link", "\"]}"),
           Stdio(R"("node")"));
  std::vector<std::string> notes;
  const v1::McpServer server = ToMcpConfig(config.value(), false, &notes)->servers(0);
  EXPECT_THAT(notes,
              ElementsAre(HasSubstr("gone is left out: No such file"), HasSubstr("not a folder")));
  ASSERT_EQ(server.folders_size(), 1);
  struct stat real = {};
  ASSERT_EQ(stat((scratch_ / "real").c_str(), &real), 0);
  EXPECT_EQ(server.folders(0).target(), scratch_ / "link");
  EXPECT_EQ(server.folders(0).source().path(), fs::canonical(scratch_ / "real"));
  EXPECT_EQ(server.folders(0).source().inode(), real.st_ino);
}

TEST_F(Configs, AreFoundByFlagThenVariableThenFolder) {
  const fs::path before = fs::current_path();
  fs::current_path(scratch_.path());
  EXPECT_EQ(Find("", {}), std::nullopt);
  scratch_.Write("dotfiles/mine.json", R"({"mcp_servers": "servers.json"})");
  fs::create_symlink("dotfiles/mine.json", "sandy.json");
  EXPECT_EQ(Find("", {{"SANDY_CONFIG", ""}}), "sandy.json");
  EXPECT_EQ(Find("", {{"SANDY_CONFIG", "b"}}), "b");
  EXPECT_EQ(Find("a", {{"SANDY_CONFIG", "b"}}), "a");

  ExpectRefused(Load("a").status(), "a does not exist");
  ExpectRefused(Load("sandy.json").status(), "servers.json does not exist; correct mcp_servers");
  scratch_.Write("servers.json", R"({"servers": []})");
  EXPECT_EQ(Load("sandy.json").value().path, fs::canonical("dotfiles/mine.json"));
  fs::current_path(before);
}

}  // namespace
}  // namespace sandy::config::config_test
