// A user's sandy.json and the manifest of servers that it names. docs/config.md describes both.
// Every fault in them is PERMISSION_DENIED, and names the file, the key and the remedy.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/common/environment.h"
#include "client/common/json.h"
#include "client/oauth/settings.h"
#include "lib/base/status.h"

namespace sandy::config {

// One entry of a server's `env`.
struct Variable {
  std::string name;
  std::string literal;
  std::string reference;  // If not empty, the user's environment variable that has the value.
  // If empty, the server gets the value itself. Otherwise the secret is bound to these hosts: the
  // server gets a placeholder, which the gateway replaces with the value in requests to them.
  std::vector<std::string> hosts;
};

// The AWS account that a server may read. With neither field, it is the one that a script would
// get.
struct AwsChoice {
  std::vector<std::string> profiles;
  std::string region;
};

// The clusters that a server may read. With none, it is the current context's.
struct KubernetesChoice {
  std::vector<std::string> contexts;
};

// One entry of a remote server's `headers`.
struct Header {
  std::string name;
  std::string value;  // Each "${NAME}" in it stands for the user's variable.
};

struct BasicAuth {
  std::string username;           // Like a header's value.
  std::string password_variable;  // Empty if the name is itself a key, and there is no password.
};

struct ServerConfig {
  std::string name;
  std::string transport;  // "stdio", "http" or "sse".
  std::string version;    // May be empty.

  // Exactly one of these three is not empty.
  std::string package;  // "name@1.2.3", or "pypi:name@1.2.3".
  std::string program;
  std::string url;

  std::string bin;        // Of a package.
  std::string integrity;  // Of a package.
  std::vector<std::string> args;
  std::vector<Variable> env;

  // Of a remote. Its `auth` sets at most one of the last three. See client/config/headers.h.
  std::vector<Header> headers;
  std::string token_variable;  // The user's variable that holds a bearer token.
  std::optional<BasicAuth> basic;
  std::optional<sandy::oauth::Settings> oauth;

  // This entry's own lists, or else those of the config's `sandbox`. Empty for a remote server.
  std::vector<std::string> hosts;
  std::vector<std::string> paths;
  bool has_all_hosts = false;  // It has no list of its own, so it gets every host of the config.
  bool has_all_paths = false;
  std::optional<AwsChoice> aws;
  std::optional<KubernetesChoice> kubernetes;

  std::vector<std::string> capabilities;  // The tools that the manifest says it has.
  std::vector<std::string> allowed_tools;
  std::vector<std::string> write_tools;

  uint32_t max_concurrent_calls = 0;
  uint32_t calls_per_minute = 0;  // For this and the next, zero leaves it to the daemon.
  uint32_t timeout_ms = 0;
  std::optional<uint32_t> max_retries;
};

struct Llm {
  struct Engine {
    std::string type = "llama-server";  // Or "openai-compatible".
    std::string host = "127.0.0.1";     // Or "localhost" or "::1".
    uint32_t port = 0;
    std::vector<std::string> command;  // Empty if the config names none.
  };

  std::string provider = "host";  // Or "local" or "remote".
  std::string model;
  std::string model_path;        // Absolute, or empty.
  std::string endpoint;          // An http or https URL. Never empty for "remote".
  std::string api_key_variable;  // For Resolve. Empty if there is no key.
  uint32_t max_tokens = 16384;   // For one reply, with its reasoning.
  std::string reasoning_effort;  // Empty leaves it to the model.
  uint32_t timeout_seconds = 300;
  Engine engine;
};

// Every path in it is absolute.
struct Config {
  std::string path;  // Canonical.

  // Relative paths start here: the config's folder, without following a link to the file.
  std::string dir;

  std::string mode = "plugin";
  Llm llm;

  std::string runtime = "custom";
  std::vector<std::string> allowed_paths;
  std::vector<std::string> allowed_network;  // "host" or "host:port", in lower case.
  uint32_t max_memory_mb = 0;                // For this and the next, zero means the grant's limit.
  uint32_t max_cpu_percent = 0;

  std::string manifest_path;
  std::string report_dir;
  std::string templates_path;              // Empty if there is none. Load does not open it.
  std::string report_format = "markdown";  // Or "html".
  uint32_t max_concurrent_calls = 5;
  bool stream_progress = true;
  bool log_payloads = false;

  std::vector<ServerConfig> servers;

  // Printable text for `sandyctl check`. `unused` lists keys that are set but have no effect, such
  // as "policy.undo_depth". `notes` describes anything else that the user may not expect.
  std::vector<std::string> unused;
  std::vector<std::string> notes;
};

// `flag` unless it is empty, then SANDY_CONFIG, then ./sandy.json if it exists.
std::optional<std::string> Find(
    const std::string& flag, const client::Environment& environment = client::CurrentEnvironment());

// Reads the config and its manifest. It resolves no environment variable.
absl::StatusOr<Config> Load(const std::string& path);

// Find and then Load, for a command that cannot do without a config.
absl::StatusOr<Config> FindAndLoad(const std::string& flag);

// What Load would give if the config at `path` and its manifest held these documents.
absl::StatusOr<Config> FromDocuments(const std::string& path, const client::Json& settings,
                                     const client::Json& manifest);

// The value of a variable that the config refers to. If it is unset or empty, the error names it
// and `needed_by`, such as "llm.api_key".
absl::StatusOr<std::string> Resolve(
    const std::string& variable, absl::string_view needed_by,
    const client::Environment& environment = client::CurrentEnvironment());

}  // namespace sandy::config
