#include "sandyd/mcp_servers/config.h"

#include <algorithm>
#include <array>
#include <climits>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/limits.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "policy/mcp.h"
#include "policy/packages.h"
#include "policy/pypi.h"
#include "sandyd/mcp_servers/remote.h"

namespace sandy {
namespace {

constexpr size_t kMaxNameBytes = 64;
constexpr size_t kMaxServerBytes = 256 * kKiB;
constexpr size_t kMaxSecretBytes = 8 * kKiB;
constexpr int kMaxListEntries = 1000;

absl::Status Require(bool holds, absl::string_view otherwise) {
  return holds ? absl::OkStatus() : absl::InvalidArgumentError(otherwise);
}

absl::Status AtMost(uint64_t count, uint64_t most, absl::string_view what) {
  if (count <= most) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrCat(what, " can be at most ", most));
}

bool IsServerName(const std::string& name) {
  return !name.empty() && name.size() <= kMaxNameBytes && absl::ascii_islower(name[0]) &&
         std::ranges::all_of(name, [](char c) {
           return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-';
         });
}

bool HasNul(const std::string& text) { return absl::StrContains(text, '\0'); }

// Checks that a secret can be put in an HTTP header.
absl::Status CheckSecret(const std::string& secret, const std::string& what) {
  return Require(
      secret.size() <= kMaxSecretBytes && std::ranges::all_of(secret, absl::ascii_isprint),
      what + " must be one line of printable ASCII, of at most 8 KiB");
}

absl::Status CheckHosts(const google::protobuf::RepeatedPtrField<std::string>& hosts) {
  RETURN_IF_ERROR(AtMost(hosts.size(), 256, "the number of hosts"));
  for (const std::string& host : hosts) RETURN_IF_ERROR(policy::ConfigHost::Parse(host).status());
  return absl::OkStatus();
}

absl::Status CheckVariable(const v1::McpVariable& variable) {
  const std::string& name = variable.name();
  RETURN_IF_ERROR(Require(!name.empty() && Printable(name) == name &&
                              !absl::StrContains(name, '=') && !HasNul(variable.value()),
                          "the variable " + Quote(name) + " cannot be put in an environment"));
  if (variable.hosts().empty()) return absl::OkStatus();
  RETURN_IF_ERROR(Require(!variable.value().empty(), "the secret " + Quote(name) + " is empty"));
  RETURN_IF_ERROR(CheckSecret(variable.value(), "the secret " + Quote(name)));
  return CheckHosts(variable.hosts());
}

// Whether a variable can make Python, bash or a search for a program choose other code.
bool RedirectsHostTools(const std::string& name) {
  constexpr std::array kHarmless = {"PYTHONDONTWRITEBYTECODE", "PYTHONFAULTHANDLER",
                                    "PYTHONHASHSEED",          "PYTHONIOENCODING",
                                    "PYTHONUNBUFFERED",        "PYTHONUTF8"};
  if (absl::StartsWith(name, "PYTHON")) return std::ranges::count(kHarmless, name) == 0;
  return absl::StartsWith(name, "_PYTHON") || absl::StartsWith(name, "BASH") ||
         name == "__PYVENV_LAUNCHER__" || name == "SHELLOPTS" || name == "PATH" || name == "HOME";
}

// Refuses variables that load other code, which could then impersonate a granted package.
absl::Status CheckLoadsNoCode(const v1::McpServer& server, const v1::McpVariable& variable) {
  const bool has_host_tools = absl::StartsWith(server.package().spec(), policy::kPypiPrefix) ||
                              server.has_aws() || server.has_kubernetes();
  const std::string& name = variable.name();
  const bool loads = absl::StartsWith(name, "LD_") || absl::StartsWith(name, "OPENSSL_") ||
                     absl::StartsWith(name, "NODE_COMPILE_CACHE") || name == "NODE_OPTIONS" ||
                     name == "NODE_PATH" || name == "GCONV_PATH" ||
                     (has_host_tools && RedirectsHostTools(name));
  return Require(!loads, Quote(name) + " can load other code, so it cannot be set for a package");
}

absl::Status CheckSource(const v1::McpServer& server) {
  switch (server.source_case()) {
    case v1::McpServer::kPackage:
      return Require(!policy::PinnedPackageName(server.package().spec()).empty() ||
                         policy::PypiPackage::Parse(server.package().spec()).has_value(),
                     Quote(server.package().spec()) + " is not a package with an exact version");
    case v1::McpServer::kProgram:
      return Require(!server.program().empty(), "its program has no name");
    case v1::McpServer::kRemote:
      return CheckRemote(server.remote());
    default:
      return absl::InvalidArgumentError("it has no package, program or URL");
  }
}

absl::Status CheckServer(const v1::McpServer& server) {
  RETURN_IF_ERROR(AtMost(server.ByteSizeLong(), kMaxServerBytes, "the size in bytes of its entry"));
  RETURN_IF_ERROR(CheckSource(server));
  RETURN_IF_ERROR(AtMost(std::max({server.args_size(), server.env_size(),
                                   server.allowed_tools_size(), server.write_tools_size()}),
                         kMaxListEntries, "the number of its arguments, variables or tools"));
  RETURN_IF_ERROR(Require(std::none_of(server.args().begin(), server.args().end(), HasNul),
                          "an argument holds a NUL"));
  for (const v1::McpVariable& variable : server.env()) {
    RETURN_IF_ERROR(CheckVariable(variable));
    if (server.has_package()) RETURN_IF_ERROR(CheckLoadsNoCode(server, variable));
  }
  RETURN_IF_ERROR(CheckHosts(server.hosts()));
  RETURN_IF_ERROR(AtMost(server.folders_size(), kMaxServerFolders, "the number of its folders"));
  for (const std::string& tool : server.allowed_tools()) {
    RETURN_IF_ERROR(CheckToolCall(server.name(), tool, "{}"));
  }
  RETURN_IF_ERROR(AtMost(server.max_concurrent_calls(), 100, "max_concurrent_calls"));
  RETURN_IF_ERROR(AtMost(server.calls_per_minute(), 100'000, "calls_per_minute"));
  return AtMost(server.max_retries(), 5, "max_retries");
}

}  // namespace

absl::Status CheckMcpConfig(const v1::McpConfig& config) {
  RETURN_IF_ERROR(Require(absl::StartsWith(config.path(), "/") && config.path().size() < PATH_MAX,
                          "the config's path " + Quote(config.path()) + " is not absolute"));
  RETURN_IF_ERROR(AtMost(config.servers_size(), kMaxServers, "the number of servers"));
  RETURN_IF_ERROR(AtMost(config.sources_size(), 16, "the number of the config's sources"));
  std::set<std::string> names;
  for (const v1::McpServer& server : config.servers()) {
    const std::string label = "the server " + Quote(server.name());
    RETURN_IF_ERROR(Require(IsServerName(server.name()),
                            label + " needs a name of at most 64 lower-case letters, digits and "
                                    "hyphens that starts with a letter"));
    RETURN_IF_ERROR(Require(names.insert(server.name()).second, label + " is listed twice"));
    RETURN_IF_ERROR(Annotate(CheckServer(server), label));
  }
  return absl::OkStatus();
}

absl::Status CheckToolCall(absl::string_view server, absl::string_view tool,
                           absl::string_view arguments) {
  for (const absl::string_view name : {server, tool}) {
    RETURN_IF_ERROR(Require(!name.empty(), "a server's or a tool's name is empty"));
    RETURN_IF_ERROR(AtMost(name.size(), kMaxTaskNameBytes, "the bytes of the name " + Quote(name)));
  }
  RETURN_IF_ERROR(
      Require(absl::StartsWith(arguments, "{"), "a tool's arguments are a JSON object"));
  return AtMost(arguments.size(), kMaxToolArgumentBytes, "the bytes of a tool's arguments");
}

}  // namespace sandy
