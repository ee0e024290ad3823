#include "client/credentials/kube_credentials.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/common/json.h"
#include "client/credentials/helper.h"
#include "client/credentials/kube_oidc.h"
#include "lib/base/text.h"
#include "lib/credentials/answers.h"

namespace sandy::client {
namespace {

absl::StatusOr<std::string> ReadNamedFile(const std::string& path, absl::string_view setting) {
  // A key that was pasted where its path belongs must not be quoted as a path.
  if (absl::StrContains(path, "-----BEGIN") || absl::StrContains(path, "LS0tLS1CRUdJT") ||
      absl::StrContains(path, "/eyJ")) {
    return absl::InvalidArgumentError(absl::StrCat("its ", setting, " must be a file's path"));
  }
  ASSIGN_OR_RETURN(std::optional<std::string> text, ReadSettingsFile(path));
  if (text) return *std::move(text);
  return absl::InvalidArgumentError(
      absl::StrCat("its ", setting, ", ", Printable(path), ", does not exist"));
}

absl::StatusOr<std::string> ReadPem(const KubePem& source, absl::string_view setting) {
  std::string pem;
  if (!source.base64.empty()) {
    if (!absl::Base64Unescape(source.base64, &pem)) {
      return absl::InvalidArgumentError(absl::StrCat("its ", setting, "-data is not base64"));
    }
  } else if (!source.file.empty()) {
    ASSIGN_OR_RETURN(pem, ReadNamedFile(source.file, setting));
  } else {
    return pem;
  }
  if (absl::StrContains(pem, "-----BEGIN ")) return pem;
  return absl::InvalidArgumentError(absl::StrCat("its ", setting, " is not in PEM format"));
}

absl::StatusOr<v1::KubernetesCredentials> ReadStored(const KubeUser& user) {
  v1::KubernetesCredentials credentials;
  std::string token = user.token;
  if (!user.token_file.empty()) {
    ASSIGN_OR_RETURN(token, ReadNamedFile(user.token_file, "tokenFile"));
  }
  credentials.set_token(std::string(absl::StripAsciiWhitespace(token)));
  if (!user.token_file.empty() && credentials.token().empty()) {
    return absl::InvalidArgumentError("its tokenFile is empty");
  }
  ASSIGN_OR_RETURN(*credentials.mutable_client_certificate_pem(),
                   ReadPem(user.certificate, "client-certificate"));
  ASSIGN_OR_RETURN(*credentials.mutable_client_key_pem(), ReadPem(user.key, "client-key"));
  return credentials;
}

bool IsAnonymous(const v1::KubernetesCredentials& credentials) {
  return credentials.token().empty() && credentials.client_certificate_pem().empty();
}

std::string ExecInfo(const KubePlugin& plugin, const KubeCluster& cluster,
                     const std::string& ca_pem) {
  Json spec = {{"interactive", false}};
  if (plugin.wants_cluster) {
    Json& info = spec["cluster"];
    info["server"] = cluster.server;
    if (!cluster.tls_server_name.empty()) info["tls-server-name"] = cluster.tls_server_name;
    if (!ca_pem.empty()) info["certificate-authority-data"] = absl::Base64Escape(ca_pem);
    info["config"] = ParseJson(cluster.plugin_config);
  }
  return DumpJson({{"kind", "ExecCredential"}, {"apiVersion", plugin.api_version}, {"spec", spec}});
}

absl::StatusOr<v1::KubernetesCredentials> ParseAnswer(const KubePlugin& plugin,
                                                      const std::string& printed) {
  const Json answer = ParseJson(printed);
  if (StringMember(answer, "kind") != "ExecCredential" ||
      StringMember(answer, "apiVersion") != plugin.api_version || !answer.contains("status")) {
    return absl::AbortedError("its answer is not an ExecCredential of " + plugin.api_version);
  }
  const Json& status = answer["status"];
  v1::KubernetesCredentials credentials;
  credentials.set_token(StringMember(status, "token"));
  credentials.set_client_certificate_pem(StringMember(status, "clientCertificateData"));
  credentials.set_client_key_pem(StringMember(status, "clientKeyData"));
  if (IsAnonymous(credentials)) {
    return absl::AbortedError("its answer holds no token and no certificate");
  }
  ASSIGN_OR_RETURN(const int64_t expiry, ParseExpiry(status, "expirationTimestamp"));
  credentials.set_expires_at_ms(expiry);
  return credentials;
}

absl::StatusOr<v1::KubernetesCredentials> AskPlugin(const KubePlugin& plugin,
                                                    const std::string& exec_info,
                                                    const Environment& environment,
                                                    const std::stop_token& stop) {
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    return absl::InvalidArgumentError(
        absl::StrCat("its apiVersion is ", Quote(plugin.api_version),
                     "; use client.authentication.k8s.io/v1 or v1beta1"));
  }
  if (plugin.needs_terminal) {
    return absl::InvalidArgumentError(
        "its interactiveMode is Always, but it gets no terminal; use IfAvailable");
  }
  if (plugin.argv[0].empty()) return absl::InvalidArgumentError("it has no command");

  Helper helper = {
      .argv = plugin.argv, .environment = plugin.environment, .install_hint = plugin.install_hint};
  helper.environment.insert(environment.begin(), environment.end());
  helper.environment["KUBERNETES_EXEC_INFO"] = exec_info;
  ASSIGN_OR_RETURN(const std::string printed, RunHelper(helper, stop));
  return ParseAnswer(plugin, printed);
}

absl::StatusOr<v1::KubernetesCluster> ReadClusterSettings(const KubeContext& context) {
  for (const std::string& setting : {context.cluster.unsupported, context.user.unsupported}) {
    if (!setting.empty()) return absl::InvalidArgumentError("Sandy does not support " + setting);
  }
  v1::KubernetesCluster cluster;
  cluster.set_context(context.name);
  cluster.set_server(context.cluster.server);
  cluster.set_namespace_(context.default_namespace);
  cluster.set_tls_server_name(context.cluster.tls_server_name);
  cluster.set_proxy_url(context.cluster.proxy_url);
  ASSIGN_OR_RETURN(*cluster.mutable_ca_pem(), ReadPem(context.cluster.ca, "certificate-authority"));
  return cluster;
}

absl::StatusOr<v1::KubernetesCredentials> AskHelper(const KubeContext& context,
                                                    const Environment& environment,
                                                    const std::stop_token& stop) {
  const std::optional<KubePlugin>& plugin = context.user.plugin;
  if (!plugin) return ReadOidcToken(context, environment, stop);
  ASSIGN_OR_RETURN(const std::string ca_pem, ReadPem(context.cluster.ca, "certificate-authority"));
  auto answer = AskPlugin(*plugin, ExecInfo(*plugin, context.cluster, ca_pem), environment, stop);
  RETURN_IF_ERROR(Annotate(answer.status(), "exec plugin"));
  return answer;
}

absl::StatusOr<v1::KubernetesCredentials> ReadUserCredentials(const KubeContext& context,
                                                              const Environment& environment,
                                                              const std::stop_token& stop) {
  ASSIGN_OR_RETURN(v1::KubernetesCredentials credentials, ReadStored(context.user));
  if (NeedsHelper(context.user)) {
    ASSIGN_OR_RETURN(credentials, AskHelper(context, environment, stop));
  }
  if (!credentials.token().empty() && !IsOneWord(credentials.token())) {
    return absl::InvalidArgumentError("its token is not one word of ASCII");
  }
  if (credentials.client_certificate_pem().empty() != credentials.client_key_pem().empty()) {
    return absl::InvalidArgumentError("it needs both a client certificate and its key");
  }
  return credentials;
}

absl::Status Unusable(const absl::Status& why, const KubeContext& context) {
  return Annotate(why, "cannot use the Kubernetes context " + Quote(context.name));
}

}  // namespace

absl::StatusOr<v1::KubernetesCluster> DescribeCluster(const KubeContext& context) {
  absl::StatusOr<v1::KubernetesCluster> cluster = ReadClusterSettings(context);
  RETURN_IF_ERROR(Unusable(cluster.status(), context));
  return cluster;
}

bool NeedsHelper(const KubeUser& user) {
  const bool has_stored = !absl::StripAsciiWhitespace(user.token).empty() ||
                          !user.token_file.empty() || !user.certificate.base64.empty() ||
                          !user.certificate.file.empty();
  return !has_stored && (user.plugin || user.oidc_token);
}

absl::StatusOr<v1::KubernetesCredentials> ReadKubeCredentials(const KubeContext& context,
                                                              const Environment& environment,
                                                              const std::stop_token& stop) {
  absl::StatusOr<v1::KubernetesCredentials> credentials =
      ReadUserCredentials(context, environment, stop);
  RETURN_IF_ERROR(Unusable(credentials.status(), context));
  return credentials;
}

}  // namespace sandy::client
