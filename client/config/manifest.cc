#include "client/config/manifest.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "client/config/command.h"
#include "client/config/values.h"
#include "lib/base/text.h"

namespace sandy::config {
namespace {

constexpr size_t kMaxNameBytes = 64;
constexpr size_t kSha512Bytes = 64;

bool IsVariableName(absl::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

bool IsIntegrity(absl::string_view text) {
  std::string digest;
  return absl::ConsumePrefix(&text, "sha512-") && absl::Base64Unescape(text, &digest) &&
         digest.size() == kSha512Bytes && absl::Base64Escape(digest) == text;
}

void Forbid(const Field& entry, Field::Names keys, absl::string_view why) {
  for (const absl::string_view key : keys) {
    if (entry[key].present()) entry[key].Fail(absl::StrCat(why, "; remove it"));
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

// Refuses a "${NAME}" in a field that is not expanded, where it would be used literally.
void RefuseReference(const Field& field, absl::string_view remedy) {
  const std::string text = field.TextOrEmpty();
  for (const absl::string_view rest :
       absl::StrSplit(text.substr(std::min(text.find("${"), text.size())), "${")) {
    const absl::string_view name = rest.substr(0, rest.find('}'));
    if (name.size() < rest.size() && IsVariableName(name) &&
        std::ranges::none_of(name, absl::ascii_islower)) {
      field.Fail(absl::StrCat("Sandy does not expand ${", name, "} here; ", remedy));
    }
  }
}

bool IsShell(absl::string_view program) {
  program.remove_prefix(program.rfind('/') + 1);
  return program == "sh" || program == "bash" || program == "dash" || program == "zsh";
}

void ReadStdio(const Field& entry, Config& config, ServerConfig& server) {
  Forbid(entry, {"url", "auth"}, "is only for the transports http and sse");
  std::vector<std::string> command;
  for (const Field& word : entry["command"].Required().Items(kMaxArguments)) {
    command.push_back(word.TextOrEmpty());
    if (!IsShell(command[0])) RefuseReference(word, "write the value, or pass the variable in env");
  }
  if (const absl::Status read = ReadCommand(command, server); !read.ok()) {
    entry["command"].Fail(read.message());
  }
  const std::string version = server.version.substr(0, server.version.find('+'));
  if (!server.package.empty() && !version.empty() &&
      !absl::EndsWith(server.package, "@" + version)) {
    config.notes.push_back(absl::StrCat(server.name, ": its command pins ", server.package,
                                        ", which is used in place of its version, ", version));
  }

  server.integrity = entry["integrity"].Text();
  if (server.package.empty()) Forbid(entry, {"integrity"}, "is only for an npm package");
  if (!server.integrity.empty() && !IsIntegrity(server.integrity)) {
    entry["integrity"].Fail(
        "must be \"sha512-...\", as `npm view NAME@VERSION dist.integrity` prints");
  }
  ReadHostsAndPaths(entry, config, server);
  ReadEnv(entry, server);
}

void ReadAuth(const Field& auth, Config& config, ServerConfig& server) {
  if (!auth.present()) return;
  auth.Keys({"type", "token", "client_id", "client_secret", "token_url", "ca_bundle_path",
             "client_cert_path", "client_key_path"});
  const std::string type = auth["type"].Required().OneOf({"bearer", "api_key", "oauth", "mtls"});
  const std::string key = absl::StrCat("servers[", server.name, "].auth");
  if (type == "oauth" || type == "mtls") {
    config.unused.push_back(key);
    config.notes.push_back(absl::StrCat(server.name, ": Sandy has no ", type,
                                        " authentication, so the server gets no credentials"));
    return;
  }
  server.token_variable = ReadReference(auth["token"]);
  if (server.token_variable.empty()) {
    config.notes.push_back(server.name + ": its auth has no token, so the server gets none");
  }
  for (const Field& member : auth.Members()) {
    if (member.key() == "type" || member.key() == "token" || !member.present()) continue;
    config.unused.push_back(absl::StrCat(key, ".", member.key()));
  }
}

void ReadRemote(const Field& entry, Config& config, ServerConfig& server) {
  Forbid(entry, {"command", "env", "secret_hosts", "integrity", "allowed_network", "allowed_paths"},
         "is only for the transport stdio");
  const Field url = entry["url"].Required();
  server.url = url.Text();
  RefuseReference(url, "write the value, or give a token as auth.token");
  const absl::StatusOr<std::string> host = HostOfUrl(server.url);
  if (!host.ok()) {
    url.Fail(host.status().message());
  } else if (!CoversHost(config.allowed_network, *host)) {
    url.Fail(absl::StrCat("its host is not allowed; add \"", *host,
                          "\" to the config's sandbox.allowed_network"));
  }
  ReadAuth(entry["auth"], config, server);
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
  entry.Keys({"name", "transport", "version", "capabilities", "allowed_tools", "command", "env",
              "secret_hosts", "integrity", "allowed_network", "allowed_paths", "url", "auth",
              "max_concurrent_calls", "calls_per_minute", "timeout_ms", "max_retries"});
  ServerConfig server;
  server.name = entry["name"].Required().Text();
  if (!IsServerName(server.name)) {
    entry["name"].Fail(absl::StrCat(Quote(server.name), " must be a lower-case letter and then ",
                                    "lower-case letters, digits and -, at most ", kMaxNameBytes));
  }
  server.version = entry["version"].Text();
  if (!server.version.empty() && !IsExactVersion(server.version)) {
    entry["version"].Fail(Quote(server.version) + " must be an exact version, such as 1.2.3");
  }
  server.transport = entry["transport"].Required().OneOf({"stdio", "http", "sse"});
  if (server.transport == "stdio") {
    ReadStdio(entry, config, server);
  } else {
    ReadRemote(entry, config, server);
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
