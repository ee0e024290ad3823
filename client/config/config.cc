#include "client/config/config.h"

#include <algorithm>
#include <filesystem>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "client/common/remote_user.h"
#include "client/config/document.h"
#include "client/config/manifest.h"
#include "client/config/values.h"
#include "lib/base/file.h"
#include "lib/base/remote_layout.h"
#include "lib/base/text.h"

namespace sandy::config {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDefaultName = "sandy.json";

absl::Status Refused(const absl::Status& fault) {
  return WithCode(absl::StatusCode::kPermissionDenied, fault);
}

absl::Status FaultIn(const std::string& path, const Field& document) {
  return Refused(Annotate(document.status(), Printable(path)));
}

// Their values are not checked, as nothing depends on them.
void NameAsUnused(const Field& section, Field::Names keys, Config& config) {
  for (const absl::string_view key : keys) {
    if (section[key].present()) config.unused.push_back(section[key].path());
  }
}

std::string Absolute(const Config& config, const std::string& path) {
  const std::string joined = (fs::path(config.dir) / path).lexically_normal();
  return joined.size() > 1 && joined.back() == '/' ? DirName(joined) : joined;
}

void ReadLlm(const Field& llm, Config& config) {
  llm.Keys({"provider", "model", "model_path", "endpoint", "api_key", "max_tokens",
            "reasoning_effort", "timeout_seconds", "engine"});
  Llm& read = config.llm;
  read.provider = llm["provider"].OneOf({"host", "local", "remote"}, read.provider);
  read.model = llm["model"].TextOrEmpty();
  if (llm["model_path"].present()) read.model_path = Absolute(config, llm["model_path"].Text());
  read.api_key_variable = ReadReference(llm["api_key"]);
  read.max_tokens = llm["max_tokens"].Number(1, 1'000'000, read.max_tokens);
  read.reasoning_effort = llm["reasoning_effort"].Text();
  read.timeout_seconds = llm["timeout_seconds"].Number(1, 3600, read.timeout_seconds);
  read.endpoint = llm["endpoint"].Text();
  if (read.provider == "remote") llm["endpoint"].Required();
  if (const auto host = HostOfUrl(read.endpoint); !read.endpoint.empty() && !host.ok()) {
    llm["endpoint"].Fail(host.status().message());
  }

  const Field engine = llm["engine"];
  engine.Keys({"type", "command", "host", "port"});
  read.engine.type = engine["type"].OneOf({"llama-server", "openai-compatible"}, read.engine.type);
  read.engine.host = engine["host"].OneOf({"127.0.0.1", "localhost", "::1"}, read.engine.host);
  read.engine.port = engine["port"].Number(0, UINT16_MAX, 0);
  read.engine.command = engine["command"].Texts(kMaxArguments);
}

void ReadSandbox(const Field& sandbox, Config& config) {
  sandbox.Keys({"runtime", "allowed_paths", "allowed_network", "max_memory_mb", "max_cpu_percent",
                "enforce_memory_limit"});
  // The daemon decides which of these this host supports.
  config.runtime = sandbox["runtime"].OneOf(
      {"native", "docker", "microvm", "custom", "firejail", "wsl", "gvisor", "k8s-pod",
       "systemd-nspawn", "chroot", "macos-sandbox-exec", "windows-appcontainer"},
      config.runtime);
  config.allowed_paths = ReadPaths(sandbox["allowed_paths"]);
  config.allowed_network = ReadHosts(sandbox["allowed_network"]);
  config.max_memory_mb = sandbox["max_memory_mb"].Number(1, UINT32_MAX, 0);
  config.max_cpu_percent = sandbox["max_cpu_percent"].Number(1, 100, 0);
  NameAsUnused(sandbox, {"enforce_memory_limit"}, config);
}

void ReadPolicy(const Field& policy, Config& config) {
  policy.Keys({"audit_payload_logging", "confirmation_required", "undo_depth", "dry_run_default",
               "ignore_patterns", "approval_ttl_seconds"});
  config.log_payloads = policy["audit_payload_logging"].Flag(false);
  NameAsUnused(policy,
               {"confirmation_required", "undo_depth", "dry_run_default", "ignore_patterns",
                "approval_ttl_seconds"},
               config);
}

void ReadPreferences(const Field& preferences, Config& config) {
  preferences.Keys({"default_report_format", "max_concurrent_mcp_calls", "stream_progress",
                    "max_planning_rounds"});
  const Field format = preferences["default_report_format"];
  const std::string wanted = format.OneOf({"markdown", "html", "docx", "xlsx", "pdf"}, "markdown");
  if (wanted == "markdown" || wanted == "html") {
    config.report_format = wanted;
  } else {
    config.unused.push_back(format.path());
    config.notes.push_back(absl::StrCat("Sandy writes no ", wanted, ", so reports are Markdown"));
  }
  config.max_concurrent_calls =
      preferences["max_concurrent_mcp_calls"].Number(1, 100, config.max_concurrent_calls);
  config.stream_progress = preferences["stream_progress"].Flag(true);
  NameAsUnused(preferences, {"max_planning_rounds"}, config);
}

// A typo here would leave a write tool callable, so each entry must name an allowed tool.
void ReadWriteTools(const Field& list, Config& config) {
  std::vector<std::string> named;
  for (const Field& entry : list.Items(kMaxListItems)) {
    entry.Keys({"server", "tool", "args"});
    const std::string name = entry["server"].Required().Text();
    const std::string tool = entry["tool"].Required().Text();
    const auto server = std::ranges::find(config.servers, name, &ServerConfig::name);
    if (server == config.servers.end()) {
      return entry["server"].Fail(Quote(name) +
                                  " is not in the manifest; correct or remove this entry");
    }
    if (!Contains(server->allowed_tools, tool)) {
      return entry["tool"].Fail(absl::StrCat(Quote(tool), " is not in the allowed_tools of ", name,
                                             "; correct or remove this entry"));
    }
    AddOnce(server->write_tools, tool);
    AddOnce(named, absl::StrCat(name, "/", Printable(tool)));
    NameAsUnused(entry, {"args"}, config);
  }
  if (named.empty()) return;
  config.notes.push_back(
      "each call of a tool in write_allowlist needs another person's approval, and is refused "
      "unless your grant's approve_tools names the tool: " +
      absl::StrJoin(named, ", "));
}

// Reads everything except the servers.
absl::StatusOr<Config> ReadSettings(const std::string& path, const Json& settings) {
  Config config;
  std::error_code error;
  config.path = fs::canonical(path, error);
  if (!error) config.dir = fs::canonical(fs::path(".") / DirName(path), error);
  if (error) {
    return absl::PermissionDeniedError(absl::StrCat(Printable(path), ": ", error.message(),
                                                    "; a config must be a file in a folder"));
  }

  const Field root(settings);
  root.Keys({"mode", "llm", "sandbox", "mcp_servers", "report_output_dir", "policy", "preferences",
             "templates", "write_allowlist", "$schema"});
  config.mode = root["mode"].OneOf({"plugin", "standalone"}, config.mode);
  ReadLlm(root["llm"], config);
  ReadSandbox(root["sandbox"], config);
  ReadPolicy(root["policy"], config);
  ReadPreferences(root["preferences"], config);
  const Field manifest = root["mcp_servers"];
  if (!manifest.present()) {
    manifest.Fail("is missing; set it to the path of the manifest of servers");
  }
  config.manifest_path = Absolute(config, manifest.Text());
  config.report_dir = Absolute(config, root["report_output_dir"].Text("reports"));
  if (client::IsRemoteUser()) {
    config.report_dir = absl::StrCat("/", remote::kHome, "/", remote::kReportsFolder);
  }
  if (const Field templates = root["templates"]; templates.present()) {
    templates.Keys({"path"});
    config.templates_path = Absolute(config, templates["path"].Required().Text());
  }
  RETURN_IF_ERROR(FaultIn(config.path, root));
  return config;
}

absl::StatusOr<Config> WithServers(Config config, const Json& settings, const Json& manifest) {
  const Field servers(manifest);
  ReadManifest(servers, config);
  RETURN_IF_ERROR(FaultIn(config.manifest_path, servers));
  const Field root(settings);
  ReadWriteTools(root["write_allowlist"], config);
  RETURN_IF_ERROR(FaultIn(config.path, root));
  return config;
}

absl::StatusOr<Json> ReadOrRefuse(const std::string& path, absl::string_view if_missing) {
  absl::StatusOr<Json> document = ReadDocument(path);
  if (document.ok()) return document;
  if (!absl::IsNotFound(document.status())) return Refused(document.status());
  if (client::IsRemoteUser()) {
    return absl::PermissionDeniedError(absl::StrCat(
        "your grant's config of MCP servers cannot be used, because ", Quote(BaseName(path)),
        " is not in its folder or cannot be read; ask an operator to check it, and sandyd's log"));
  }
  return absl::PermissionDeniedError(
      absl::StrCat(Printable(path), " does not exist; ", if_missing));
}

}  // namespace

std::optional<std::string> Find(const std::string& flag, const client::Environment& environment) {
  if (!flag.empty()) return flag;
  if (std::string named = client::Variable(environment, "SANDY_CONFIG"); !named.empty()) {
    return named;
  }
  // A broken link counts, so that it is reported and not passed over.
  std::error_code error;
  if (fs::exists(fs::symlink_status(kDefaultName, error))) return kDefaultName;
  return std::nullopt;
}

absl::StatusOr<Config> Load(const std::string& path) {
  ASSIGN_OR_RETURN(const Json settings,
                   ReadOrRefuse(path, "name your config with -c or SANDY_CONFIG"));
  ASSIGN_OR_RETURN(Config config, ReadSettings(path, settings));
  ASSIGN_OR_RETURN(const Json manifest,
                   ReadOrRefuse(config.manifest_path,
                                absl::StrCat("correct mcp_servers in ", Printable(config.path),
                                             ", or create the file with {\"servers\": []}")));
  return WithServers(std::move(config), settings, manifest);
}

absl::StatusOr<Config> FindAndLoad(const std::string& flag) {
  if (const std::optional<std::string> path = Find(flag)) return Load(*path);
  return absl::PermissionDeniedError(
      "there is no sandy.json in this folder; name a config with -c or SANDY_CONFIG, or create "
      "one by adding a server with `sandyctl import`");
}

absl::StatusOr<Config> FromDocuments(const std::string& path, const Json& settings,
                                     const Json& manifest) {
  ASSIGN_OR_RETURN(Config config, ReadSettings(path, settings));
  return WithServers(std::move(config), settings, manifest);
}

absl::StatusOr<std::string> Resolve(const std::string& variable, absl::string_view needed_by,
                                    const client::Environment& environment) {
  std::string value = client::Variable(environment, variable);
  if (!value.empty() && value == ToValidUtf8(value)) return value;
  if (client::IsRemoteUser()) {
    return absl::PermissionDeniedError(
        absl::StrCat("your grant has no usable config_variable named ", variable, ", and ",
                     needed_by, " needs it; ask an operator to check the grant, and sandyd's log"));
  }
  return absl::PermissionDeniedError(absl::StrCat(
      "the environment variable ", variable, value.empty() ? " is unset or empty" : " is not UTF-8",
      ", and ", needed_by, " needs it; set it, or remove the reference"));
}

}  // namespace sandy::config
