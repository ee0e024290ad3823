#include "client/config/manifest.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "client/config/command.h"
#include "client/config/remote.h"
#include "client/config/values.h"
#include "lib/base/text.h"
#include "policy/pypi.h"

namespace sandy::config {
namespace {

constexpr size_t kMaxNameBytes = 64;
constexpr size_t kSha256Digits = 64;
constexpr size_t kSha512Bytes = 64;

bool IsNpmIntegrity(absl::string_view text) {
  std::string digest;
  return absl::ConsumePrefix(&text, "sha512-") && absl::Base64Unescape(text, &digest) &&
         digest.size() == kSha512Bytes && absl::Base64Escape(digest) == text;
}

bool IsPypiIntegrity(absl::string_view text) {
  return absl::ConsumePrefix(&text, "sha256:") && text.size() == kSha256Digits &&
         text.find_first_not_of("0123456789abcdef") == absl::string_view::npos;
}

bool IsFromPypi(const ServerConfig& server) {
  return absl::StartsWith(server.package, policy::kPypiPrefix);
}

void ReadIntegrity(const Field& entry, ServerConfig& server) {
  const Field integrity = entry["integrity"];
  server.integrity = integrity.Text();
  if (server.package.empty()) Forbid(entry, {"integrity"}, "is only for an npm or PyPI package");
  if (server.integrity.empty()) return;
  if (IsFromPypi(server) && !IsPypiIntegrity(server.integrity)) {
    integrity.Fail("must be \"sha256:\" and the wheel's hash in lower-case hex, as PyPI shows it");
  } else if (!IsFromPypi(server) && !IsNpmIntegrity(server.integrity)) {
    integrity.Fail("must be \"sha512-...\", as `npm view NAME@VERSION dist.integrity` prints");
  }
}

std::vector<std::string> ReadHostsWithin(const Field& list, const std::vector<std::string>& allowed,
                                         absl::string_view whose) {
  std::vector<std::string> hosts = ReadHosts(list);
  for (const std::string& host : hosts) {
    if (!CoversHost(allowed, host)) {
      list.Fail(absl::StrCat(host, " is not in ", whose, "; add it there, or remove it here"));
    }
  }
  return hosts;
}

void ReadHostsAndPaths(const Field& entry, const Config& config, ServerConfig& server) {
  const Field hosts = entry["allowed_network"];
  server.hosts = hosts.present() ? ReadHostsWithin(hosts, config.allowed_network,
                                                   "the config's sandbox.allowed_network")
                                 : config.allowed_network;
  server.has_all_hosts = !hosts.present();
  const Field paths = entry["allowed_paths"];
  server.paths = paths.present() ? ReadPaths(paths) : config.allowed_paths;
  server.has_all_paths = !paths.present();
  for (const std::string& path : server.paths) {
    if (CoversPath(config.allowed_paths, path)) continue;
    paths.Fail(
        Quote(path) +
        " is not within the config's sandbox.allowed_paths; add it there, or remove it here");
  }
}

void ReadEnv(const Field& entry, ServerConfig& server) {
  for (const Field& member : entry["env"].Members()) {
    if (!IsVariableName(member.key())) member.Fail("a variable's name has letters, digits and _");
    Variable variable = {.name = member.key(), .literal = member.Required().TextOrEmpty()};
    // A reference must be the whole value. ReadReference refuses one inside a longer text, because
    // its author would expect it to be expanded, and it would not be.
    if (absl::StrContains(variable.literal, "${")) {
      variable.literal.clear();
      variable.reference = ReadReference(member);
    }
    server.env.push_back(std::move(variable));
  }
  for (const Field& member : entry["secret_hosts"].Members()) {
    const auto variable = std::ranges::find(server.env, member.key(), &Variable::name);
    if (variable == server.env.end()) {
      return member.Fail("is not in this server's env; add it there");
    }
    variable->hosts = ReadHostsWithin(member, server.hosts, "this server's allowed_network");
    // With no host, the server would get the real secret instead of a placeholder.
    if (variable->hosts.empty()) member.Fail("must name at least one host");
  }
}

bool IsShell(absl::string_view program) {
  program.remove_prefix(program.rfind('/') + 1);
  return program == "sh" || program == "bash" || program == "dash" || program == "zsh";
}

// Reads `true`, `false` or an object with these keys, and returns whether the server gets access.
bool IsChosen(const Field& choice, Field::Names keys) {
  if (!choice.present() || choice.json()->is_boolean()) return choice.Flag(false);
  choice.Keys(keys);
  return true;
}

// Reads one name, or a list of them.
std::vector<std::string> ReadNames(const Field& names) {
  if (names.present() && names.json()->is_array()) return names.Texts(kMaxListItems);
  return names.present() ? std::vector{names.Text()} : std::vector<std::string>();
}

// With a variable of its own for the same purpose, a server would not use its placeholders.
void RefuseVariables(const Field& entry, Field::Names names, absl::string_view key) {
  Forbid(entry["env"], names,
         absl::StrCat("with \"", key, "\", Sandy gives the server placeholders in its place"));
}

// The value of the first of these variables that the server's `env` has as a literal.
std::string LiteralOf(const ServerConfig& server, Field::Names names) {
  for (const absl::string_view name : names) {
    const auto found = std::ranges::find(server.env, name, &Variable::name);
    if (found != server.env.end() && !found->literal.empty()) return found->literal;
  }
  return "";
}

// Vendors' examples choose the profile and the region in `env`, so those are the defaults.
AwsChoice ReadAws(const Field& aws, const ServerConfig& server) {
  AwsChoice choice;
  if (aws.json()->is_object()) choice = {ReadNames(aws["profile"]), aws["region"].Text()};
  const std::string profile = LiteralOf(server, {"AWS_PROFILE", "AWS_DEFAULT_PROFILE"});
  if (choice.profiles.empty() && !profile.empty()) choice.profiles.push_back(profile);
  if (!profile.empty() && !Contains(choice.profiles, profile)) {
    aws["profile"].Fail(absl::StrCat("must include ", Quote(profile), ", which env names"));
  }
  if (choice.region.empty())
    choice.region = LiteralOf(server, {"AWS_REGION", "AWS_DEFAULT_REGION"});
  return choice;
}

void ReadAccess(const Field& entry, ServerConfig& server) {
  if (const Field aws = entry["aws"]; IsChosen(aws, {"profile", "region"})) {
    server.aws = ReadAws(aws, server);
    RefuseVariables(entry,
                    {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
                     "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"},
                    "aws");
  }
  if (const Field kubernetes = entry["kubernetes"]; IsChosen(kubernetes, {"context"})) {
    server.kubernetes.emplace();
    if (kubernetes.json()->is_object()) server.kubernetes = {ReadNames(kubernetes["context"])};
    RefuseVariables(entry, {"KUBECONFIG"}, "kubernetes");
  }
}

void ReadStdio(const Field& entry, Config& config, ServerConfig& server) {
  Forbid(entry, {"url", "auth", "headers"}, "is only for the transports http and sse");
  std::vector<std::string> command;
  for (const Field& word : entry["command"].Required().Items(kMaxArguments)) {
    command.push_back(word.TextOrEmpty());
    if (!IsShell(command[0])) RefuseReference(word, "write the value, or pass the variable in env");
  }
  if (const absl::Status read = ReadCommand(command, server); !read.ok()) {
    entry["command"].Fail(read.message());
  }
  const std::string version = IsFromPypi(server)
                                  ? policy::NormalPypiVersion(server.version)
                                  : server.version.substr(0, server.version.find('+'));
  if (!server.package.empty() && !version.empty() &&
      !absl::EndsWith(server.package, "@" + version)) {
    config.notes.push_back(absl::StrCat(server.name, ": its command pins ", server.package,
                                        ", which is used in place of its version, ", version));
  }

  ReadIntegrity(entry, server);
  ReadHostsAndPaths(entry, config, server);
  ReadEnv(entry, server);
  ReadAccess(entry, server);
}

void ReadTools(const Field& entry, ServerConfig& server) {
  const Field offered = entry["capabilities"];
  for (std::string& tool : offered.Texts(kMaxListItems)) {
    AddOnce(server.capabilities, std::move(tool));
  }
  const Field allowed = entry["allowed_tools"].Required();
  for (const Field& item : allowed.Items(kMaxListItems)) {
    std::string tool = item.Text();
    if (tool.size() > kMaxTaskNameBytes) {
      item.Fail(absl::StrCat("a tool's name has at most ", kMaxTaskNameBytes, " bytes"));
    } else if (offered.present() && !Contains(server.capabilities, tool)) {
      item.Fail(Quote(tool) +
                " is not in this server's capabilities; add it there, or remove it here");
    }
    AddOnce(server.allowed_tools, std::move(tool));
  }
  if (server.allowed_tools.empty()) allowed.Fail("must name at least one tool");
}

ServerConfig ReadServer(const Field& entry, Config& config) {
  entry.Keys({"name",
              "transport",
              "version",
              "capabilities",
              "allowed_tools",
              "command",
              "env",
              "secret_hosts",
              "integrity",
              "allowed_network",
              "allowed_paths",
              "url",
              "auth",
              "max_concurrent_calls",
              "calls_per_minute",
              "timeout_ms",
              "max_retries",
              "aws",
              "kubernetes",
              "headers"});
  ServerConfig server;
  server.name = entry["name"].Required().Text();
  if (!IsServerName(server.name)) {
    entry["name"].Fail(absl::StrCat(Quote(server.name), " must be a lower-case letter and then ",
                                    "lower-case letters, digits and -, at most ", kMaxNameBytes));
  }
  server.version = entry["version"].Text();
  server.transport = entry["transport"].Required().OneOf({"stdio", "http", "sse"});
  if (server.transport == "stdio") {
    ReadStdio(entry, config, server);
  } else {
    ReadRemote(entry, config, server);
  }
  const bool is_exact = IsExactVersion(server.version) ||
                        (IsFromPypi(server) && !policy::NormalPypiVersion(server.version).empty());
  if (!server.version.empty() && !is_exact) {
    entry["version"].Fail(Quote(server.version) + " must be an exact version, such as 1.2.3");
  }
  ReadTools(entry, server);

  server.max_concurrent_calls =
      entry["max_concurrent_calls"].Number(1, 100, config.max_concurrent_calls);
  server.calls_per_minute = entry["calls_per_minute"].Number(1, 100'000, 0);
  server.timeout_ms = entry["timeout_ms"].Number(1, 86'400'000, 0);
  if (entry["max_retries"].present()) server.max_retries = entry["max_retries"].Number(0, 5, 0);
  return server;
}

}  // namespace

bool IsServerName(absl::string_view name) {
  return !name.empty() && name.size() <= kMaxNameBytes && absl::ascii_islower(name[0]) &&
         std::ranges::all_of(name, [](char c) {
           return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-';
         });
}

void ReadManifest(const Field& manifest, Config& config) {
  manifest.Keys({"servers", "$schema"});
  for (const Field& entry : manifest["servers"].Required().Items(kMaxServers)) {
    ServerConfig server = ReadServer(entry, config);
    if (std::ranges::count(config.servers, server.name, &ServerConfig::name) > 0) {
      entry["name"].Fail(Quote(server.name) + " names two servers; rename one");
    }
    config.servers.push_back(std::move(server));
  }
}

}  // namespace sandy::config
