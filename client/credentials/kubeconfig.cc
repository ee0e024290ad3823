#include "client/credentials/kubeconfig.h"

#include <filesystem>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "client/common/list_names.h"
#include "client/common/yaml.h"
#include "lib/base/text.h"

namespace sandy::client {
namespace {

// A cluster, user or context.
struct Entry {
  Json fields;
  std::filesystem::path folder;  // Of the file that it came from.

  std::string Text(const char* key) const { return StringMember(fields, key); }
  std::string Path(const char* key) const {
    return Text(key).empty() ? "" : (folder / Text(key)).string();
  }
  KubePem Pem(const std::string& key) const {
    return {.base64 = Text((key + "-data").c_str()), .file = Path(key.c_str())};
  }
};
using Entries = std::map<std::string, Entry>;

struct Merged {
  std::string current_context;
  Entries clusters;
  Entries users;
  Entries contexts;
};

// Null if there is none.
const Json& Member(const Json& object, const std::string& key) {
  static const Json kNull;
  const auto member = object.find(key);
  return member != object.end() ? *member : kNull;
}

bool IsSet(const Json& object, const char* key) {
  const Json& value = Member(object, key);
  return value.is_string() ? !StringMember(object, key).empty() : !value.empty();
}

bool IsOn(const Json& object, const char* key) {
  const std::string word = absl::AsciiStrToLower(StringMember(object, key));
  return IsSet(object, key) && word != "false" && word != "no" && word != "off" && word != "n";
}

absl::Status MergeList(const Json& file, const std::string& kind,
                       const std::filesystem::path& folder, Entries& merged) {
  const Json& list = Member(file, kind + "s");
  if (!list.is_null() && !list.is_array()) {
    return absl::InvalidArgumentError(absl::StrCat("\"", kind, "s\" must be a list"));
  }
  Entries own;
  for (const Json& item : list) {
    const std::string name = StringMember(item, "name");
    if (!own.emplace(name, Entry{.fields = Member(item, kind), .folder = folder}).second) {
      return absl::InvalidArgumentError(
          absl::StrCat("the ", kind, " ", Quote(name), " is repeated; keep one"));
    }
  }
  merged.merge(own);
  return absl::OkStatus();
}

absl::Status MergeFile(const std::string& path, const std::string& text, Merged& merged) {
  ASSIGN_OR_RETURN(const Json file, ParseYaml(text, "extension"));
  if (!file.is_null() && !file.is_object()) {
    return absl::InvalidArgumentError("it is not a kubeconfig");
  }
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::absolute(path, error).parent_path();
  if (error) return absl::InvalidArgumentError(error.message());
  if (merged.current_context.empty()) {
    merged.current_context = StringMember(file, "current-context");
  }
  RETURN_IF_ERROR(MergeList(file, "cluster", folder, merged.clusters));
  RETURN_IF_ERROR(MergeList(file, "user", folder, merged.users));
  return MergeList(file, "context", folder, merged.contexts);
}

// Adds the pod's service account, as client-go does when there is no kubeconfig. False if this is
// not a pod, or it has no service account.
absl::StatusOr<bool> AddServiceAccount(const Environment& environment, Merged& merged) {
  const std::filesystem::path folder = "/var/run/secrets/kubernetes.io/serviceaccount";
  const std::string host = Variable(environment, "KUBERNETES_SERVICE_HOST");
  const std::string port = Variable(environment, "KUBERNETES_SERVICE_PORT");
  std::error_code error;
  if (host.empty() || port.empty() || !std::filesystem::exists(folder / "token", error)) {
    return false;
  }
  ASSIGN_OR_RETURN(const auto own_namespace, ReadSettingsFile(folder / "namespace"));
  const std::string name = merged.current_context = "in-cluster";
  const std::string server =
      absl::StrCat("https://", absl::StrContains(host, ':') ? "[" + host + "]" : host, ":", port);
  merged.clusters[name] = {{{"server", server}, {"certificate-authority", "ca.crt"}}, folder};
  merged.users[name] = {{{"tokenFile", "token"}}, folder};
  merged.contexts[name].fields = {
      {"cluster", name},
      {"user", name},
      {"namespace", std::string(absl::StripAsciiWhitespace(own_namespace.value_or("")))}};
  return true;
}

absl::StatusOr<Merged> Load(const Environment& environment) {
  std::vector<std::string> paths =
      absl::StrSplit(Variable(environment, "KUBECONFIG"), ':', absl::SkipEmpty());
  if (paths.empty()) paths = {"~/.kube/config"};
  Merged merged;
  bool found = false;
  for (std::string& path : paths) {
    path = ExpandHome(environment, path);
    ASSIGN_OR_RETURN(const std::optional<std::string> text, ReadSettingsFile(path));
    if (!text) continue;
    found = true;
    RETURN_IF_ERROR(Annotate(MergeFile(path, *text, merged), Printable(path)));
  }
  if (!found) {
    ASSIGN_OR_RETURN(found, AddServiceAccount(environment, merged));
  }
  if (found) return merged;
  return absl::NotFoundError(absl::StrCat("there is no kubeconfig at ",
                                          Printable(absl::StrJoin(paths, " or ")),
                                          "; name yours in KUBECONFIG"));
}

absl::StatusOr<Entry> Find(const Entries& entries, const char* kind, const std::string& name) {
  if (const auto found = entries.find(name); found != entries.end()) return found->second;
  return absl::NotFoundError(absl::StrCat("your kubeconfig has no ", kind, " ", Quote(name),
                                          "; it has ", ListNames(entries)));
}

absl::StatusOr<KubeCluster> ToCluster(const Entry& entry) {
  KubeCluster cluster = {.server = ToValidUtf8(entry.Text("server")),
                         .ca = entry.Pem("certificate-authority"),
                         .tls_server_name = ToValidUtf8(entry.Text("tls-server-name"))};
  if (cluster.server.empty()) return absl::InvalidArgumentError("the cluster has no server");
  // Refuse this early, before an error can quote a password in the URL.
  if (absl::StrContains(cluster.server, '@')) {
    return absl::InvalidArgumentError("the cluster's server has a user name in it; remove that");
  }
  for (const Json& extension : Member(entry.fields, "extensions")) {
    if (StringMember(extension, "name") == "client.authentication.k8s.io/exec") {
      cluster.plugin_config = DumpJson(Member(extension, "extension"));
    }
  }
  if (IsOn(entry.fields, "insecure-skip-tls-verify")) {
    cluster.unsupported = "insecure-skip-tls-verify; give the cluster's certificate-authority";
  } else if (absl::StrContains(entry.Text("proxy-url"), '@')) {
    cluster.unsupported =
        "a password in proxy-url; remove it, and have the operator make that proxy the policy's "
        "network.proxy, with a proxy_credentials_file";
  } else {
    cluster.proxy_url = ToValidUtf8(entry.Text("proxy-url"));
  }
  return cluster;
}

KubePlugin ToPlugin(const Entry& exec) {
  KubePlugin plugin = {
      .api_version = exec.Text("apiVersion"),
      .argv = {absl::StrContains(exec.Text("command"), '/') ? exec.Path("command")
                                                            : exec.Text("command")},
      .install_hint = exec.Text("installHint"),
      .wants_cluster = IsOn(exec.fields, "provideClusterInfo"),
      .needs_terminal = exec.Text("interactiveMode") == "Always"};
  for (const Json& arg : Member(exec.fields, "args")) {
    plugin.argv.push_back(arg.is_string() ? arg.get<std::string>() : "");
  }
  for (const Json& variable : Member(exec.fields, "env")) {
    plugin.environment[StringMember(variable, "name")] = StringMember(variable, "value");
  }
  return plugin;
}

KubeUser ToUser(const Entry& entry) {
  KubeUser user = {.token = entry.Text("token"),
                   .token_file = entry.Path("tokenFile"),
                   .certificate = entry.Pem("client-certificate"),
                   .key = entry.Pem("client-key")};
  const auto has = [&entry](const char* key) { return IsSet(entry.fields, key); };
  if (has("exec")) {
    user.plugin = ToPlugin({.fields = Member(entry.fields, "exec"), .folder = entry.folder});
  }
  const Json& provider = Member(entry.fields, "auth-provider");
  if (StringMember(provider, "name") == "oidc") {
    user.oidc_token = StringMember(Member(provider, "config"), "id-token");
  }
  if (has("auth-provider") && !user.oidc_token) {
    user.unsupported = "an auth-provider other than oidc; use the provider's exec plugin";
  } else if (has("username") || has("password")) {
    user.unsupported = "a username and password; use a token, a certificate or an exec plugin";
  } else if (has("as") || has("as-uid") || has("as-groups") || has("as-user-extra")) {
    user.unsupported = "impersonation (as); use a context with that identity's own credentials";
  }
  return user;
}

absl::StatusOr<KubeContext> ToContext(const Merged& merged, const std::string& chosen) {
  ASSIGN_OR_RETURN(const Entry entry, Find(merged.contexts, "context", chosen));
  KubeContext context = {.name = ToValidUtf8(chosen),
                         .default_namespace = ToValidUtf8(entry.Text("namespace"))};
  ASSIGN_OR_RETURN(const Entry cluster, Find(merged.clusters, "cluster", entry.Text("cluster")));
  ASSIGN_OR_RETURN(context.cluster, ToCluster(cluster));
  if (!entry.Text("user").empty()) {
    ASSIGN_OR_RETURN(const Entry user, Find(merged.users, "user", entry.Text("user")));
    context.user = ToUser(user);
  }
  return context;
}

}  // namespace

absl::StatusOr<KubeContext> LoadKubeContext(const Environment& environment,
                                            const std::string& name) {
  ASSIGN_OR_RETURN(const Merged merged, Load(environment));
  const std::string& chosen = name.empty() ? merged.current_context : name;
  if (chosen.empty()) {
    return absl::NotFoundError("your kubeconfig has no current context; it has " +
                               ListNames(merged.contexts));
  }
  return ToContext(merged, chosen);
}

absl::StatusOr<KubeContexts> LoadKubeContexts(const Environment& environment) {
  ASSIGN_OR_RETURN(const Merged merged, Load(environment));
  KubeContexts contexts = {.current = merged.current_context};
  for (const auto& [name, entry] : merged.contexts) {
    contexts.by_name.emplace(name, ToContext(merged, name));
  }
  return contexts;
}

absl::StatusOr<std::vector<std::string>> KubeContextNames(const Environment& environment) {
  ASSIGN_OR_RETURN(const Merged merged, Load(environment));
  std::vector<std::string> names;
  for (const auto& [name, entry] : merged.contexts) names.push_back(name);
  return names;
}

}  // namespace sandy::client
