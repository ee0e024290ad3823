// The user's kubeconfig, read as kubectl reads it. Nothing here runs a program.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/common/environment.h"

namespace sandy::client {

// PEM that is given in the kubeconfig, in a file, or not at all. Paths here are absolute.
struct KubePem {
  std::string base64;
  std::string file;
};

struct KubeCluster {
  std::string server;
  KubePem ca;
  std::string tls_server_name;
  std::string plugin_config;  // JSON, for exec plugins.
  std::string proxy_url;
  std::string unsupported;  // A setting that Sandy cannot honour, and its remedy.
};

struct KubePlugin {
  std::string api_version;
  std::vector<std::string> argv;
  Environment environment;
  std::string install_hint;
  bool wants_cluster = false;
  bool needs_terminal = false;
};

struct KubeUser {
  std::string token;
  std::string token_file;
  KubePem certificate;
  KubePem key;
  std::optional<KubePlugin> plugin;
  std::optional<std::string> oidc_token;  // The id-token of `auth-provider: oidc`. It may be empty.
  std::string unsupported;
};

struct KubeContext {
  std::string name;
  std::string default_namespace;
  KubeCluster cluster;
  KubeUser user;
};

// The context `name`, or the current one if that is empty, from the files of KUBECONFIG or else
// ~/.kube/config. The first file to define a name wins. NOT_FOUND lists the contexts that exist,
// and a faulty file is INVALID_ARGUMENT. In a pod that has no kubeconfig, the one context is
// "in-cluster", with the pod's service account.
absl::StatusOr<KubeContext> LoadKubeContext(const Environment& environment,
                                            const std::string& name);

struct KubeContexts {
  std::string current;
  std::map<std::string, absl::StatusOr<KubeContext>> by_name;
};

// All contexts. A fault in one does not affect the others.
absl::StatusOr<KubeContexts> LoadKubeContexts(const Environment& environment);

// The names of all contexts, sorted.
absl::StatusOr<std::vector<std::string>> KubeContextNames(const Environment& environment);

}  // namespace sandy::client
