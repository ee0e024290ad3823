#include "client/config/mcp_config.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "client/common/remote_user.h"
#include "client/config/headers.h"
#include "client/config/values.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/remote_layout.h"
#include "lib/base/text.h"
#include "policy/mcp.h"

namespace sandy::config {
namespace {

// Whether a server with the folder `real` could read the file or folder `secret`, or replace a link
// on the way to it. It need not exist yet, since a server that is running would see a later login.
bool Exposes(const std::string& real, const std::string& secret) {
  namespace fs = std::filesystem;
  std::error_code absent;
  const fs::path whole = fs::absolute(secret, absent);
  for (fs::path step = whole; step.has_relative_path(); step = step.parent_path()) {
    // Compare by identity, because a bind mount gives a folder a second path.
    for (fs::path above = fs::weakly_canonical(step, absent); above.has_relative_path();
         above = above.parent_path()) {
      if (fs::equivalent(above, real, absent)) return true;
    }
  }
  return real == "/" || policy::IsWithin(real, fs::weakly_canonical(whole, absent).string());
}

// Where the user keeps credentials that the server must not have, because it gets them only through
// the gateway.
std::vector<std::string> PlacesOfCredentials(const ServerConfig& server,
                                             const client::Environment& environment) {
  std::vector<std::string> places = {oauth::LoginsFolder(environment)};
  if (!server.aws && !server.kubernetes) return places;
  const std::string listed = absl::StrJoin(
      {std::string("~/.aws:~/.kube"), client::Variable(environment, "AWS_CONFIG_FILE"),
       client::Variable(environment, "AWS_SHARED_CREDENTIALS_FILE"),
       client::Variable(environment, "KUBECONFIG")},
      ":");
  for (const absl::string_view place : absl::StrSplit(listed, ':', absl::SkipEmpty())) {
    places.push_back(client::ExpandHome(environment, std::string(place)));
  }
  return places;
}

absl::StatusOr<v1::McpFolder> FindFolder(const std::string& path,
                                         const std::vector<std::string>& credentials) {
  if (client::IsRemoteUser()) {
    return absl::NotFoundError("a remote user's servers get none of the host's folders");
  }
  std::error_code error;
  const std::string real = std::filesystem::canonical(path, error);
  if (error) return absl::NotFoundError(error.message());
  struct stat info = {};
  RETURN_IF_ERROR(Sys(stat(real.c_str(), &info), "stat"));
  if (!S_ISDIR(info.st_mode)) return absl::NotFoundError("it is not a folder");
  if (real != ToValidUtf8(real)) return absl::NotFoundError("its real path is not UTF-8");
  for (const std::string& place : credentials) {
    if (!Exposes(real, place)) continue;
    return absl::NotFoundError(
        absl::StrCat("it would expose ", Printable(place),
                     ", which holds credentials or OAuth tokens; name a narrower folder"));
  }

  v1::McpFolder folder;
  folder.set_target(path);
  folder.mutable_source()->set_path(real);
  folder.mutable_source()->set_device(info.st_dev);
  folder.mutable_source()->set_inode(info.st_ino);
  return folder;
}

void AddFolders(const ServerConfig& server, const client::Environment& environment,
                v1::McpServer& out, std::vector<std::string>& notes) {
  const std::vector<std::string> credentials = PlacesOfCredentials(server, environment);
  for (const std::string& path : server.paths) {
    absl::StatusOr<v1::McpFolder> folder = FindFolder(path, credentials);
    if (!folder.ok()) {
      AddOnce(notes, absl::StrCat("the allowed path ", Printable(path),
                                  " is left out: ", folder.status().message()));
    } else if (static_cast<size_t>(out.folders_size()) < kMaxServerFolders) {
      *out.add_folders() = *std::move(folder);
    } else {
      AddOnce(notes, absl::StrCat(server.name, ": only its first ", kMaxServerFolders,
                                  " folders are used; choose them with its own allowed_paths"));
    }
  }
}

absl::Status AddEnv(const Config& config, const ServerConfig& server,
                    const client::Environment& environment, v1::McpServer& out) {
  for (const Variable& variable : server.env) {
    v1::McpVariable& added = *out.add_env();
    added.set_name(variable.name);
    added.set_value(variable.literal);
    added.mutable_hosts()->Add(variable.hosts.begin(), variable.hosts.end());
    if (variable.reference.empty()) continue;
    added.set_from_reference(true);
    const std::string user = absl::StrCat("env.", variable.name, " of ", server.name, " in ",
                                          Printable(config.manifest_path));
    ASSIGN_OR_RETURN(*added.mutable_value(), Resolve(variable.reference, user, environment));
  }
  return absl::OkStatus();
}

absl::Status SetSource(const Config& config, const ServerConfig& server,
                       const client::Environment& environment, v1::McpServer& out) {
  if (!server.package.empty()) {
    out.mutable_package()->set_spec(server.package);
    out.mutable_package()->set_bin(server.bin);
    out.mutable_package()->set_integrity(server.integrity);
  } else if (!server.program.empty()) {
    out.set_program(server.program);
  } else {
    out.mutable_remote()->set_url(server.url);
    out.mutable_remote()->set_sse(server.transport == "sse");
    return AddHeaders(config, server, environment, *out.mutable_remote());
  }
  return absl::OkStatus();
}

// The values of "${NAME}" for a remote user, which are the grant's and not in the environment.
absl::StatusOr<client::Environment> VariablesOfGrant() {
  client::Environment variables;
  const std::string path = absl::StrCat("/", remote::kVariablesFolder, "/");
  const absl::StatusOr<UniqueFd> folder = Open(path, O_PATH | O_DIRECTORY);
  if (absl::IsNotFound(folder.status())) return variables;
  RETURN_IF_ERROR(folder.status());
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(folder->get()));
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(variables[name], ReadFile(path + name, kMaxArgumentBytes));
  }
  return variables;
}

// Only names what the server is to read. client::AddServerCredentials adds the rest.
void AddChoices(const ServerConfig& server, v1::McpServer& out) {
  constexpr const char* kNotRead =
      "its credentials were not read, because the code does not have its name as a word";
  if (server.aws) {
    v1::McpAws& aws = *out.mutable_aws();
    aws.set_region(server.aws->region);
    for (const std::string& name : server.aws->profiles) aws.add_profiles()->set_name(name);
    aws.set_absence(kNotRead);
  }
  if (server.kubernetes) {
    v1::McpKubernetes& kubernetes = *out.mutable_kubernetes();
    for (const std::string& name : server.kubernetes->contexts) {
      kubernetes.add_clusters()->set_context(name);
    }
    kubernetes.set_absence(kNotRead);
  }
}

// Lists the paths that lead to the config and its manifest, so that sandyd keeps servers from
// writing there. Whoever can replace a link on the way controls their contents.
void AddSources(const Config& config, v1::McpConfig& out) {
  const std::filesystem::path manifest = config.manifest_path;
  std::error_code absent;
  for (const std::filesystem::path& path :
       {std::filesystem::path(config.dir), manifest, std::filesystem::canonical(manifest, absent),
        std::filesystem::canonical(manifest.parent_path(), absent)}) {
    const std::string source = ToValidUtf8(path.string());
    if (!source.empty() && std::ranges::count(out.sources(), source) == 0) out.add_sources(source);
  }
}

}  // namespace

absl::StatusOr<v1::McpConfig> ToMcpConfig(const Config& config, bool offline,
                                          std::vector<std::string>* notes,
                                          const client::Environment& environment) {
  std::vector<std::string> unwanted;
  ASSIGN_OR_RETURN(const client::Environment variables,
                   client::IsRemoteUser() ? VariablesOfGrant() : environment);
  v1::McpConfig result;
  result.set_path(ToValidUtf8(config.path));
  AddSources(config, result);
  result.set_runtime(config.runtime);
  result.set_memory_mb(config.max_memory_mb);
  result.set_cpu_percent(config.max_cpu_percent);
  result.set_offline(offline);
  result.set_log_payloads(config.log_payloads);
  for (const ServerConfig& server : config.servers) {
    v1::McpServer& out = *result.add_servers();
    out.set_name(server.name);
    RETURN_IF_ERROR(SetSource(config, server, variables, out));
    RETURN_IF_ERROR(AddEnv(config, server, variables, out));
    AddChoices(server, out);
    AddFolders(server, environment, out, notes != nullptr ? *notes : unwanted);
    out.mutable_args()->Add(server.args.begin(), server.args.end());
    out.mutable_hosts()->Add(server.hosts.begin(), server.hosts.end());
    out.mutable_allowed_tools()->Add(server.allowed_tools.begin(), server.allowed_tools.end());
    out.mutable_write_tools()->Add(server.write_tools.begin(), server.write_tools.end());
    out.set_max_concurrent_calls(server.max_concurrent_calls);
    out.set_calls_per_minute(server.calls_per_minute);
    out.set_timeout_ms(server.timeout_ms);
    if (server.max_retries) out.set_max_retries(*server.max_retries);
  }
  return result;
}

}  // namespace sandy::config
