#include "sandyd/secrets/credential_fetcher.h"

#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/text.h"

namespace sandy {

absl::StatusOr<Expiring<gateway::CredentialsFetched>> CredentialFetcher::Fetch(
    const gateway::FetchCredentials& request, const CredentialUser& user) {
  const std::string key =
      absl::StrCat(user.subject.uid, " ", Sha256Hex(request.SerializeAsString()));
  return answers_.Get(key, user.abandoned, [&] { return AskNewGateway(request, user); });
}

absl::StatusOr<Expiring<gateway::CredentialsFetched>> CredentialFetcher::AskNewGateway(
    const gateway::FetchCredentials& request, const CredentialUser& user) {
  const GatewaySettings& settings = user.gateway.settings();
  ASSIGN_OR_RETURN(const std::shared_ptr<GatewayLink> fetcher,
                   gateways_.StartUnshared(settings.quota_owner, settings.image));
  ASSIGN_OR_RETURN(gateway::CredentialsFetched answer,
                   fetcher->FetchCredentials(request, user.abandoned));
  if (answer.has_error())
    return absl::UnavailableError(Printable(Utf8Prefix(answer.error(), 2000)));
  const absl::Time stale_at = StaleAt(answer.has_aws_keys() ? answer.aws_keys().expires_at_ms()
                                                            : answer.eks_token().expires_at_ms());
  return Expiring<gateway::CredentialsFetched>{std::move(answer), stale_at};
}

}  // namespace sandy
