#include "gateway/credentials/kubeconfig.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "gateway/credentials/eks.h"
#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

// Empty if the member is absent or null.
std::string YamlText(const YAML::Node& map, const std::string& key) {
  const YAML::Node value = map[key];
  return value.IsDefined() && !value.IsNull() ? value.as<std::string>() : "";
}

// `kind` is "context", "cluster" or "user".
absl::StatusOr<YAML::Node> FindKubeEntry(const YAML::Node& file, const std::string& kind,
                                         const std::string& name) {
  std::vector<YAML::Node> found;
  for (const YAML::Node& entry : file[kind + "s"]) {
    if (YamlText(entry, "name") == name) found.push_back(entry[kind]);
  }
  if (found.size() == 1 && found[0].IsDefined() && found[0].IsMap()) return found[0];
  return absl::InvalidArgumentError(
      absl::StrCat("it must have exactly one ", kind, " named ", Quote(name)));
}

// A setting that is not known here is refused, because to ignore one such as `as` would give more
// rights than the file does.
absl::Status CheckKubeSettings(const YAML::Node& entry, absl::string_view kind,
                               const std::set<std::string>& known) {
  const std::set<std::string> paths = {"certificate-authority", "client-certificate", "client-key"};
  for (const auto& member : entry) {
    const std::string key = member.first.Scalar();
    const bool is_off = member.second.IsNull() || member.second.Scalar() == "false";
    if (known.contains(key) || is_off) continue;
    const char* remedy = "remove it";
    if (paths.contains(key))
      remedy = "embed the file, with `kubectl config view --minify --flatten`";
    if (key == "tokenFile") remedy = "embed the token, or name its folder in `service_account`";
    return absl::InvalidArgumentError(absl::StrCat(
        "its ", kind, " has ", Quote(key), ", which a grant's kubeconfig cannot have; ", remedy));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> EmbeddedPem(const YAML::Node& entry, const std::string& key) {
  std::string pem;
  if (absl::Base64Unescape(YamlText(entry, key), &pem) &&
      (pem.empty() || absl::StrContains(pem, "-----BEGIN "))) {
    return pem;
  }
  return absl::InvalidArgumentError(absl::StrCat("its ", key, " is not PEM in base64"));
}

ExecPlugin ReadExecPlugin(const YAML::Node& exec) {
  ExecPlugin plugin = {.command = YamlText(exec, "command")};
  for (const YAML::Node& arg : exec["args"]) plugin.args.push_back(arg.as<std::string>());
  for (const YAML::Node& variable : exec["env"]) {
    plugin.env[YamlText(variable, "name")] = YamlText(variable, "value");
  }
  return plugin;
}

absl::Status ReadKubeCluster(const YAML::Node& cluster, CredentialsFetched::Context& context) {
  RETURN_IF_ERROR(CheckKubeSettings(cluster, "cluster",
                                    {"server", "certificate-authority-data", "tls-server-name",
                                     "proxy-url", "disable-compression", "extensions"}));
  context.set_server(ToValidUtf8(YamlText(cluster, "server")));
  context.set_tls_server_name(ToValidUtf8(YamlText(cluster, "tls-server-name")));
  context.set_proxy_url(ToValidUtf8(YamlText(cluster, "proxy-url")));
  ASSIGN_OR_RETURN(*context.mutable_ca_pem(), EmbeddedPem(cluster, "certificate-authority-data"));
  // sandyd may quote these.
  if (!absl::StrContains(context.server() + context.proxy_url(), '@')) return absl::OkStatus();
  return absl::InvalidArgumentError("its server or proxy-url has a user name in it; remove that");
}

absl::Status ReadKubeUser(const YAML::Node& user, CredentialsFetched::Context& context) {
  RETURN_IF_ERROR(CheckKubeSettings(
      user, "user", {"token", "client-certificate-data", "client-key-data", "exec", "extensions"}));
  KubernetesCredentials& stored = *context.mutable_credentials();
  stored.set_token(ToValidUtf8(absl::StripAsciiWhitespace(YamlText(user, "token"))));
  ASSIGN_OR_RETURN(*stored.mutable_client_certificate_pem(),
                   EmbeddedPem(user, "client-certificate-data"));
  ASSIGN_OR_RETURN(*stored.mutable_client_key_pem(), EmbeddedPem(user, "client-key-data"));
  // As in kubectl, stored credentials come before a plugin's.
  if (!stored.token().empty() || !stored.client_certificate_pem().empty()) return absl::OkStatus();
  const YAML::Node exec = user["exec"];
  if (!exec.IsDefined() || exec.IsNull()) {
    return absl::InvalidArgumentError("its user has no token and no client certificate");
  }
  ASSIGN_OR_RETURN(*context.mutable_eks(), EksLoginOf(ReadExecPlugin(exec)));
  return absl::OkStatus();
}

absl::StatusOr<CredentialsFetched::Context> ReadKubeContext(const YAML::Node& file,
                                                            std::string name) {
  if (name.empty()) name = YamlText(file, "current-context");
  if (name.empty()) {
    return absl::InvalidArgumentError(
        "it has no current context; name one in the credentials' `context`");
  }
  ASSIGN_OR_RETURN(const YAML::Node entry, FindKubeEntry(file, "context", name));
  ASSIGN_OR_RETURN(const YAML::Node cluster,
                   FindKubeEntry(file, "cluster", YamlText(entry, "cluster")));
  ASSIGN_OR_RETURN(const YAML::Node user, FindKubeEntry(file, "user", YamlText(entry, "user")));
  CredentialsFetched::Context context;
  RETURN_IF_ERROR(ReadKubeCluster(cluster, context));
  RETURN_IF_ERROR(ReadKubeUser(user, context));
  return context;
}

}  // namespace

absl::StatusOr<CredentialsFetched::Context> ReadKubeconfig(
    const FetchCredentials::Kubeconfig& wanted) {
  try {
    return ReadKubeContext(YAML::Load(wanted.text()), wanted.context());
  } catch (const YAML::Exception& error) {
    // The library's own message can quote the text.
    return absl::InvalidArgumentError(
        absl::StrCat("it is not a kubeconfig in YAML or JSON",
                     error.mark.is_null() ? "" : absl::StrCat("; see line ", error.mark.line + 1)));
  }
}

}  // namespace sandy::gateway
