#include "client/oauth/access.h"

#include <absl/strings/str_cat.h>

#include "client/common/remote_user.h"
#include "client/oauth/challenge.h"
#include "client/oauth/provider_client.h"
#include "client/oauth/store.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::oauth {
namespace {

// The probe only saves a failed run, so it must not hold one up for long.
constexpr absl::Duration kProbeTimeout = absl::Seconds(3);

bool HasPassed(int64_t time_ms) { return time_ms != 0 && NowMs() >= time_ms; }

// Some tokens are "USER:GRANT:SECRET". Results name the user, and a reply that shows a part of a
// secret is withheld, so only the end counts.
std::string SecretPartOf(const std::string& token) {
  constexpr size_t kMinSecretBytes = 24;
  const std::string end = token.substr(token.rfind(':') + 1);
  return end.size() >= kMinSecretBytes ? end : token;
}

// One server's login, for the length of a call of AddToken. An UNAUTHENTICATED error means that
// only a new login can help.
class TokenSource {
 public:
  TokenSource(std::string name, const v1::McpRemote& remote, const client::Environment& environment,
              const std::stop_token& stop)
      : name_(std::move(name)),
        remote_(remote),
        environment_(environment),
        stop_(stop),
        store_(environment) {}

  absl::StatusOr<Login> Current() const {
    ASSIGN_OR_RETURN(Login login, Load());
    if (HasPassed(login.expires_at_ms)) return Replace(login);
    if (HasPassed(login.renew_at_ms) && login.CanRenew()) {
      absl::StatusOr<Login> renewed = Replace(login);
      // While the provider is down, a token that has not expired still serves.
      if (renewed.ok() || absl::IsUnauthenticated(renewed.status())) return renewed;
      return login;
    }
    if (IsRefused(login)) return Replace(login);
    return login;
  }

 private:
  absl::StatusOr<Login> Load() const {
    absl::StatusOr<Login> login = store_.Load(name_);
    if (absl::IsNotFound(login.status())) return absl::UnauthenticatedError("it needs a login");
    if (absl::IsDataLoss(login.status())) {
      return absl::UnauthenticatedError("its stored login is damaged");
    }
    if (login.ok() && login->access_token.empty()) return Ended();
    return login;
  }

  static absl::Status Ended() {
    return absl::UnauthenticatedError("its login has expired or was revoked");
  }

  // A run cannot renew a token once it has started, so ask the server now. Without a clear answer,
  // the token is used.
  bool IsRefused(const Login& login) const {
    const absl::StatusOr<Url> url = Url::Parse(remote_.url());
    if (!url.ok()) return false;
    client::HttpRequest request = {.headers = {"Authorization: Bearer " + login.access_token},
                                   .timeout = kProbeTimeout};
    for (const v1::McpHeader& header : remote_.headers()) {
      request.headers.push_back(header.name() + ": " + header.value());
    }
    Web web(Reach::kPlainLoopback, environment_);  // It is the user who named this URL.
    const auto reply = Probe(web, *url, remote_.sse(), std::move(request), stop_);
    return reply.ok() && reply->status == 401;
  }

  absl::StatusOr<Login> Replace(const Login& stale) const {
    if (!stale.CanRenew()) return Ended();
    ASSIGN_OR_RETURN(const UniqueFd lock, store_.Lock(name_, stop_));
    ASSIGN_OR_RETURN(Login login, Load());
    // Another client may have renewed it while this one waited.
    if (login.access_token != stale.access_token || login.expires_at_ms != stale.expires_at_ms) {
      return login;
    }
    Web web(login.reach, environment_);
    const absl::Status renewed = ProviderClient(web, login, environment_).Renew();
    const bool has_ended = login.HasUser() && ErrorCodeOf(renewed) == "invalid_grant";
    if (!renewed.ok() && !has_ended) return Annotate(renewed, "its token could not be renewed");
    if (has_ended) login.access_token = login.refresh_token = "";
    RETURN_IF_ERROR(store_.Save(name_, login));
    if (has_ended) return Ended();
    return login;
  }

  const std::string name_;
  const v1::McpRemote& remote_;
  const client::Environment& environment_;
  const std::stop_token& stop_;
  const Store store_;
};

}  // namespace

bool UsesLogin(const v1::McpServer& server) { return !server.remote().login().empty(); }

void AddToken(const std::string& config_path, const client::Environment& environment,
              const std::stop_token& stop, v1::McpServer& server) {
  v1::McpRemote& remote = *server.mutable_remote();
  if (client::IsRemoteUser()) {
    remote.set_absence(
        "it needs an OAuth login, which a remote user cannot make; ask an operator to give it a "
        "token with a config_variable or an inject_header");
    return;
  }
  const absl::StatusOr<Login> login =
      TokenSource(remote.login(), remote, environment, stop).Current();
  if (!login.ok()) {
    remote.set_absence(ToValidUtf8(absl::StrCat(
        login.status().message(),
        absl::IsUnauthenticated(login.status()) ? "; run" : "; if this lasts, run",
        " `sandyctl login ", server.name(), " -c ", ShellQuote(config_path), "` in a terminal")));
    return;
  }
  remote.clear_absence();
  remote.set_login(login->id);
  v1::McpHeader& header = *remote.add_headers();
  header.set_name("authorization");
  header.set_value("Bearer " + login->access_token);
  header.add_secrets(SecretPartOf(login->access_token));
}

}  // namespace sandy::oauth
