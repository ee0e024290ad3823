#include "client/config/remote.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "client/config/headers.h"
#include "client/config/values.h"

namespace sandy::config {
namespace {

constexpr size_t kMaxScopes = 100;

BasicAuth ReadBasic(const Field& auth) {
  BasicAuth basic = {ReadTemplate(auth["username"].Required()), ReadReference(auth["password"])};
  if (!absl::StrContains(basic.username, "${")) auth["password"].Required();
  return basic;
}

// Reads a list, or one text with spaces between the scopes as OAuth itself writes them.
std::vector<std::string> ReadScopes(const Field& field) {
  std::vector<std::string> scopes;
  if (field.present() && field.json()->is_string()) {
    scopes = absl::StrSplit(field.Text(), ' ', absl::SkipEmpty());
  } else {
    scopes = field.Texts(kMaxScopes);
  }
  for (const std::string& scope : scopes) {
    if (std::ranges::all_of(scope, absl::ascii_isgraph)) continue;
    field.Fail("each scope must be one word of ASCII");
  }
  return scopes;
}

std::string ReadOAuthUrl(const Field& field) {
  std::string url = field.Text();
  RefuseReference(field, "write the value");
  if (const auto host = HostOfUrl(url); field.present() && !host.ok()) {
    field.Fail(host.status().message());
  }
  return url;
}

oauth::Settings ReadOAuth(const Field& auth) {
  oauth::Settings settings = {.client_id = ReadTemplate(auth["client_id"]),
                              .secret_variable = ReadReference(auth["client_secret"]),
                              .token_url = ReadOAuthUrl(auth["token_url"]),
                              .redirect_uri = ReadOAuthUrl(auth["redirect_uri"]),
                              .scopes = ReadScopes(auth["scopes"])};
  if (!settings.token_url.empty() && settings.secret_variable.empty()) {
    auth["token_url"].Fail(
        "chooses the client-credentials grant, which needs client_id and client_secret; add them, "
        "or remove it to log in with a browser");
  }
  if (!settings.secret_variable.empty()) auth["client_id"].Required();
  const std::string host = HostOfUrl(settings.redirect_uri).value_or("");
  const bool is_local =
      absl::StartsWith(host, "127.0.0.1:") || absl::StartsWith(host, "localhost:");
  if (!settings.redirect_uri.empty() &&
      !(is_local && absl::StartsWith(settings.redirect_uri, "http://"))) {
    auth["redirect_uri"].Fail(
        "must be on this machine, such as http://127.0.0.1:8976/callback or "
        "http://localhost:8976/callback");
  }
  return settings;
}

void NameOthersAsUnused(const Field& auth, Field::Names used, const ServerConfig& server,
                        Config& config) {
  for (const Field& member : auth.Members()) {
    const absl::string_view key = member.key();
    if (!member.present() || key == "type" || std::ranges::count(used, key) > 0) continue;
    config.unused.push_back(absl::StrCat("servers[", server.name, "].auth.", key));
  }
}

void ReadAuth(const Field& auth, Config& config, ServerConfig& server) {
  if (!auth.present()) return;
  auth.Keys({"type", "token", "username", "password", "client_id", "client_secret", "token_url",
             "redirect_uri", "scopes", "ca_bundle_path", "client_cert_path", "client_key_path"});
  if (auth["type"].Required().Text() == "mtls") {
    return auth["type"].Fail(
        "Sandy cannot present a client certificate; use bearer, basic or oauth, or headers");
  }
  const std::string type = auth["type"].OneOf({"bearer", "api_key", "basic", "oauth"});
  if (type == "oauth") {
    server.oauth = ReadOAuth(auth);
    NameOthersAsUnused(auth, {"client_id", "client_secret", "token_url", "redirect_uri", "scopes"},
                       server, config);
  } else if (type == "basic") {
    server.basic = ReadBasic(auth);
    NameOthersAsUnused(auth, {"username", "password"}, server, config);
  } else {
    if (!auth["token"].present()) {
      auth["token"].Fail(
          "is missing; set it to a reference such as \"${API_TOKEN}\", or remove auth");
    }
    server.token_variable = ReadReference(auth["token"]);
    NameOthersAsUnused(auth, {"token"}, server, config);
  }
  for (const Header& header : server.headers) {
    if (!absl::EqualsIgnoreCase(header.name, "authorization")) continue;
    auth.Fail("sets the Authorization header, and so does headers; remove one");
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
  RefuseReference(url, "write the value, or give a token in auth or headers");
  const absl::StatusOr<std::string> host = HostOfUrl(server.url);
  if (!host.ok()) {
    url.Fail(host.status().message());
  } else if (!CoversHost(config.allowed_network, *host)) {
    url.Fail(absl::StrCat("its host is not allowed; add \"", *host,
                          "\" to the config's sandbox.allowed_network"));
  }
  server.headers = ReadHeaders(entry["headers"]);
  ReadAuth(entry["auth"], config, server);
}

}  // namespace sandy::config
