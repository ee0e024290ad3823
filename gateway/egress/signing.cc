#include "gateway/egress/signing.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>

#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

// Emulators take credentials such as "test", which innocent replies also contain.
constexpr size_t kMinScannedSize = 8;

absl::StatusOr<Identity> FindSigner(const std::string& profile, const AdmittedServer& site,
                                    const Identities& identities) {
  if (profile.empty()) return identities.Find("");
  const auto found = site.placeholder_ids.find(profile);
  if (found != site.placeholder_ids.end()) {
    Identity identity = identities.Find(found->second);
    if (identity.profile == profile) return identity;
  }
  return absl::PermissionDeniedError(
      absl::StrCat("the policy signs requests to this server with the AWS profile ", Quote(profile),
                   ", which this run lacks; pass it as profile (--profile)"));
}

// AWS takes instructions from such headers, and the signature would vouch for them.
Headers WithoutAmazonHeaders(const Headers& headers) {
  Headers kept;
  for (const auto& [name, value] : headers) {
    if (!absl::StartsWith(name, "x-amz")) kept.Add(name, value);
  }
  return kept;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> SignForScript(const Signing& signing,
                                                       const AdmittedServer& site,
                                                       const Identities& identities,
                                                       Request& request, absl::Time now) {
  if (!site.is_signed)
    return absl::InternalError("the run does not list this host as one that needs SigV4");
  ASSIGN_OR_RETURN(const Identity signer, FindSigner(signing.profile(), site, identities));
  // Keys have expired only if both clocks say so: see AwsClock::Earliest.
  RETURN_IF_ERROR(signer.CheckUsable(std::min(now, absl::Now())));

  // The query is re-encoded, so that AWS and the server behind it read what was signed.
  std::optional<Query> query =
      ParseQuery(absl::StrReplaceAll(request.verbatim_query, {{"+", "%20"}}));
  if (!query) return absl::PermissionDeniedError("the query has a malformed escape");
  request.query = *std::move(query);
  request.verbatim_query.clear();
  request.headers = WithoutAmazonHeaders(request.headers);

  const Keys& keys = signer.real->keys;
  const Authorization scope = {.region = signing.region(), .signing_name = signing.signing_name()};
  Resign(request, scope, /*raw_path=*/false, keys, now);
  std::vector secrets = {keys.access_key_id, keys.secret_access_key, keys.session_token};
  std::erase_if(secrets, [](const std::string& one) { return one.size() < kMinScannedSize; });
  return secrets;
}

}  // namespace sandy::gateway
