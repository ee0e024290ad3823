#include "client/config/remote.h"

#include <absl/strings/str_cat.h>

#include "client/config/values.h"

namespace sandy::config {
namespace {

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

}  // namespace

void ReadRemote(const Field& entry, Config& config, ServerConfig& server) {
  Forbid(entry,
         {"command", "env", "secret_hosts", "integrity", "allowed_network", "allowed_paths", "aws",
          "kubernetes"},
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

}  // namespace sandy::config
