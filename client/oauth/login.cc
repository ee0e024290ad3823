#include "client/oauth/login.h"

#include <algorithm>
#include <set>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "client/oauth/flows.h"
#include "lib/base/crypto.h"
#include "lib/base/text.h"

namespace sandy::oauth {
namespace {

std::string ChooseAuthMethod(const Provider& provider, const LoginRequest& request) {
  const auto takes = [&provider](const char* method) {
    return provider.auth_methods.empty() || std::ranges::count(provider.auth_methods, method) > 0;
  };
  // A client that Sandy registers can be given a secret, if the provider insists on one.
  const bool is_public =
      request.client_id.empty() ? takes("none") : request.settings.secret_variable.empty();
  if (is_public) return "none";
  return takes("client_secret_basic") ? "client_secret_basic" : "client_secret_post";
}

std::string ChooseScope(const Discovered& found, const Settings& settings) {
  std::vector<std::string> scopes = settings.scopes.empty() ? found.scopes : settings.scopes;
  // By itself, this scope would take the place of the provider's default ones.
  if (found.provider.has_offline_access && !scopes.empty() &&
      std::ranges::count(scopes, "offline_access") == 0) {
    scopes.emplace_back("offline_access");
  }
  return absl::StrJoin(scopes, " ");
}

// Logins with other scopes count too, since a server can talk its user into changing those.
bool KnowsClientFromAnotherIssuer(const Store& store, const LoginRequest& request,
                                  const std::string& issuer) {
  const auto names = store.NamesFor(request.url).value_or(std::vector<std::string>());
  return !request.client_id.empty() && std::ranges::any_of(names, [&](const std::string& name) {
    const absl::StatusOr<Login> earlier = store.Load(name);
    return earlier.ok() && earlier->HasUser() && earlier->client_id == request.client_id &&
           earlier->issuer != issuer;
  });
}

absl::Status ConfirmRecipients(const LoginRequest& request,
                               const std::vector<std::string>& endpoints) {
  std::set<std::string> asked;
  for (const std::string& endpoint : endpoints) {
    if (endpoint.empty()) continue;
    ASSIGN_OR_RETURN(const Url url, Url::Parse(endpoint));
    if (asked.insert(url.Origin()).second) RETURN_IF_ERROR(request.confirm_recipient(url));
  }
  return absl::OkStatus();
}

absl::Status CheckProviderFits(const Provider& provider, const LoginRequest& request,
                               const Store& store) {
  const auto unfit = [&provider](absl::string_view why) {
    return absl::PermissionDeniedError(absl::StrCat("its provider, ", Quote(provider.issuer), why));
  };
  // A configured client, and its secret, belong to the provider that issued them.
  if (KnowsClientFromAnotherIssuer(store, request, provider.issuer)) {
    return unfit(
        ", is not that of the last login; if you expect that, run `sandyctl logout` first");
  }
  if (request.client_id.empty() && provider.registration_endpoint.empty()) {
    return unfit(
        ", does not let clients register themselves; register one with it, and put that in "
        "auth.client_id and auth.redirect_uri");
  }
  if (request.use_device_code) {
    return provider.device_endpoint.empty() ? unfit(", has no device flow; leave out --device")
                                            : absl::OkStatus();
  }
  if (provider.authorization_endpoint.empty()) return unfit(", has no authorization_endpoint");
  return provider.has_pkce ? absl::OkStatus()
                           : unfit(", does not offer PKCE with S256, which MCP requires");
}

absl::Status LogInAsUser(const LoginRequest& request, const Url& server,
                         const client::Environment& environment, Login& login) {
  ASSIGN_OR_RETURN(Web web, Web::Around(server, environment));
  ASSIGN_OR_RETURN(const Discovered found, Discover(web, server, request.sse));
  const Provider& provider = found.provider;
  RETURN_IF_ERROR(CheckProviderFits(provider, request, Store(environment)));
  RETURN_IF_ERROR(ConfirmRecipients(
      request,
      {provider.token_endpoint, provider.revocation_endpoint,
       request.use_device_code ? provider.device_endpoint : provider.authorization_endpoint}));
  login.reach = web.reach();
  login.issuer = provider.issuer;
  login.token_endpoint = provider.token_endpoint;
  login.revocation_endpoint = provider.revocation_endpoint;
  login.resource = found.resource;
  login.scope = ChooseScope(found, request.settings);
  login.auth_method = ChooseAuthMethod(provider, request);

  ProviderClient client(web, login, environment);
  const auto ensure_client = [&](const std::string& redirect_uri) {
    if (!login.client_id.empty()) return absl::OkStatus();
    return client.Register(provider.registration_endpoint, redirect_uri);
  };
  const Flow flow = {provider, login, client, web, request.say};
  if (request.use_device_code) {
    RETURN_IF_ERROR(ensure_client(""));
    return AuthorizeWithDeviceCode(flow);
  }
  ASSIGN_OR_RETURN(const RedirectReceiver receiver,
                   RedirectReceiver::Listen(request.settings.redirect_uri));
  RETURN_IF_ERROR(ensure_client(receiver.uri()));
  return AuthorizeInBrowser(flow, receiver, request.input);
}

absl::Status LogInAsClient(const LoginRequest& request, const Url& server,
                           const client::Environment& environment, Login& login) {
  if (request.use_device_code) {
    return absl::InvalidArgumentError("its auth has a token_url and no user; leave out --device");
  }
  ASSIGN_OR_RETURN(const Url endpoint, Url::Parse(request.settings.token_url));
  RETURN_IF_ERROR(request.confirm_recipient(endpoint));
  ASSIGN_OR_RETURN(Web web, Web::Around(endpoint, environment));
  login.reach = web.reach();
  login.token_endpoint = request.settings.token_url;
  login.resource = DefaultResource(server);
  login.scope = absl::StrJoin(request.settings.scopes, " ");
  ProviderClient client(web, login, environment);
  // There is no metadata to say how the provider wants the secret.
  login.auth_method = "client_secret_basic";
  absl::Status first = client.Renew();
  const std::string code = ErrorCodeOf(first);
  if (code != "invalid_client" && code != "invalid_request") return first;
  login.auth_method = "client_secret_post";
  return client.Renew();
}

absl::Status RevokeStored(const Store& store, const std::string& name,
                          const client::Environment& environment) {
  ASSIGN_OR_RETURN(Login login, store.Load(name));
  Web web(login.reach, environment);
  return ProviderClient(web, login, environment).Revoke();
}

}  // namespace

absl::StatusOr<LoginSummary> LogIn(const LoginRequest& request,
                                   const client::Environment& environment) {
  const Store store(environment);
  const std::string name = LoginName(request.url, request.settings);
  // Fail before the user does any work if the result could not be kept.
  RETURN_IF_ERROR(store.Lock(name).status());

  ASSIGN_OR_RETURN(const Url server, Url::Parse(request.url));
  Login login = {.id = RandomUuid(),
                 .client_id = request.client_id,
                 .secret_variable = request.settings.secret_variable};
  RETURN_IF_ERROR(request.settings.token_url.empty()
                      ? LogInAsUser(request, server, environment, login)
                      : LogInAsClient(request, server, environment, login));
  ASSIGN_OR_RETURN(const UniqueFd lock, store.Lock(name));
  RETURN_IF_ERROR(store.Save(name, login));
  ASSIGN_OR_RETURN(const Url provider, Url::Parse(login.token_endpoint));
  return LoginSummary{provider.Origin(), login.scope, login.CanRenew()};
}

absl::StatusOr<LogoutSummary> LogOut(const std::string& url,
                                     const client::Environment& environment) {
  const Store store(environment);
  ASSIGN_OR_RETURN(const std::vector<std::string> names, store.NamesFor(url));
  LogoutSummary summary;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(const UniqueFd lock, store.Lock(name));
    const absl::Status revoked = RevokeStored(store, name, environment);
    if (!revoked.ok()) summary.not_revoked.push_back(Message(revoked));
    RETURN_IF_ERROR(store.Remove(name));
    ++summary.removed;
  }
  return summary;
}

}  // namespace sandy::oauth
