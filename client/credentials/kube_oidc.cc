#include "client/credentials/kube_oidc.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "client/common/json.h"
#include "client/credentials/helper.h"
#include "lib/base/time.h"

namespace sandy::client {
namespace {

// kubectl treats a token as expired ten seconds early.
constexpr int64_t kLeastLifetimeMs = 10'000;

// The token's "exp" in milliseconds, or zero. The server checks the token; this only plans renewal.
int64_t TokenExpiry(const std::string& token) {
  const std::vector<std::string> parts = absl::StrSplit(token, '.');
  std::string payload;
  if (parts.size() != 3 || !absl::WebSafeBase64Unescape(parts[1], &payload)) return 0;
  const Json claims = ParseJson(payload);
  if (!claims.contains("exp") || !claims["exp"].is_number()) return 0;
  constexpr double kLatestSeconds = 1e11;
  return static_cast<int64_t>(std::clamp(claims["exp"].get<double>(), 0.0, kLatestSeconds) * 1000);
}

absl::StatusOr<v1::KubernetesCredentials> ReadStoredToken(const KubeContext& context,
                                                          const Environment& environment) {
  ASSIGN_OR_RETURN(const KubeContext now, LoadKubeContext(environment, context.name));
  if (now.cluster.server != context.cluster.server || !now.user.oidc_token) {
    return absl::AbortedError("it has changed since the run began");
  }
  v1::KubernetesCredentials credentials;
  credentials.set_token(*now.user.oidc_token);
  credentials.set_expires_at_ms(TokenExpiry(credentials.token()));
  return credentials;
}

}  // namespace

absl::StatusOr<v1::KubernetesCredentials> ReadOidcToken(const KubeContext& context,
                                                        const Environment& environment,
                                                        const std::stop_token& stop) {
  ASSIGN_OR_RETURN(v1::KubernetesCredentials credentials, ReadStoredToken(context, environment));
  if (credentials.expires_at_ms() > NowMs() + kLeastLifetimeMs) return credentials;
  const Helper kubectl = {
      .argv = {"kubectl", "--context=" + context.name, "get", "--raw", "/version"},
      .environment = environment,
      .install_hint = "Install it, or use an exec plugin in place of auth-provider"};
  RETURN_IF_ERROR(Annotate(RunHelper(kubectl, stop).status(), "its id-token has expired"));
  ASSIGN_OR_RETURN(credentials, ReadStoredToken(context, environment));
  if (credentials.expires_at_ms() > NowMs()) return credentials;
  return absl::AbortedError("its id-token has expired, and kubectl got no new one; log in again");
}

}  // namespace sandy::client
