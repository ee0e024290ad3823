#include "mcp-http/auth/provider.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "client/common/json.h"
#include "client/oauth/url.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::front {
namespace {

// A key that the provider has withdrawn stops working after the first of these. If the provider
// cannot be reached, its last keys serve until the second.
constexpr absl::Duration kKeysFreshTime = absl::Minutes(1);
constexpr absl::Duration kKeysUsableTime = absl::Hours(1);
// Anyone can send a token with an unknown key, so fetches are limited: a few at once, and then one
// for each gap.
constexpr absl::Duration kFetchGap = absl::Seconds(5);
constexpr int kFetchBurst = 4;
constexpr absl::Duration kProviderTimeout = absl::Seconds(5);

absl::StatusOr<std::string> Download(const v1::FrontSettings& settings, const std::string& url) {
  const absl::StatusOr<client::HttpReply> reply =
      Provider::Send(settings, {.url = url, .headers = {"Accept: application/json"}});
  RETURN_IF_ERROR(Annotate(reply.status(), url));
  if (reply->status == 200) return reply->body;
  return absl::UnavailableError(absl::StrCat(url, " answered with status ", reply->status));
}

// Empty unless the document's `key` is a URL that is as safe to use as the issuer's own.
std::string SafeEndpoint(const mcp::Json& document, const char* key, const oauth::Url& issuer) {
  const absl::StatusOr<oauth::Url> url = oauth::Url::Parse(client::StringMember(document, key));
  const bool is_safe = url.ok() && (url->at.tls || (!issuer.at.tls && url->at.IsLoopback()));
  return is_safe ? url->Text() : "";
}

absl::StatusOr<Provider::Published> FetchPublished(const v1::FrontSettings& settings) {
  ASSIGN_OR_RETURN(const oauth::Url issuer, oauth::Url::Parse(settings.issuer()));
  ASSIGN_OR_RETURN(const std::string text,
                   Download(settings, absl::StrCat(absl::StripSuffix(settings.issuer(), "/"),
                                                   "/.well-known/openid-configuration")));
  mcp::Json document = mcp::ParseStrictly(text).value_or(nullptr);
  if (const std::string named = client::StringMember(document, "issuer");
      named != settings.issuer()) {
    return absl::UnavailableError("its discovery document calls it " + Quote(named) +
                                  ", and the policy's oidc.issuer must be exactly that");
  }
  const std::string keys_url = SafeEndpoint(document, "jwks_uri", issuer);
  if (keys_url.empty()) return absl::UnavailableError("it publishes no jwks_uri with https");
  ASSIGN_OR_RETURN(const std::string keys_text, Download(settings, keys_url));
  absl::StatusOr<KeySet> keys = KeySet::Parse(keys_text);
  RETURN_IF_ERROR(Annotate(keys.status(), keys_url));
  return Provider::Published{settings.issuer(),
                             SafeEndpoint(document, "authorization_endpoint", issuer),
                             SafeEndpoint(document, "token_endpoint", issuer),
                             std::move(document),
                             *std::move(keys),
                             absl::Now()};
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Provider::Published>> Provider::Get(
    const v1::FrontSettings& settings) {
  std::shared_ptr<const Published> known = Current(settings.issuer());
  if (known && absl::Now() - known->fetched_at < kKeysFreshTime) return known;
  // While the provider is down, one thread tries it, and the others go on with the keys they have.
  std::unique_lock fetching(fetch_mutex_, std::try_to_lock);
  if (!fetching && known && is_down_) return known;
  if (!fetching) fetching.lock();
  Refresh(settings, known.get());
  known = Current(settings.issuer());
  if (known) return known;
  return absl::UnavailableError(
      "Sandy cannot get the sign-in provider's keys; the log of sandy-mcp-http says why");
}

absl::StatusOr<SignedToken> Provider::Verify(const v1::FrontSettings& settings,
                                             const std::string& token) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const Published> known, Get(settings));
  absl::StatusOr<SignedToken> verified = known->keys.Verify(token);
  if (!absl::IsNotFound(verified.status())) return verified;
  {
    const std::lock_guard fetching(fetch_mutex_);
    Refresh(settings, known.get());
  }
  const std::shared_ptr<const Published> newer = Current(settings.issuer());
  if (newer && newer != known) verified = newer->keys.Verify(token);
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kUnauthenticated, verified.status()));
  return verified;
}

absl::StatusOr<client::HttpReply> Provider::Send(const v1::FrontSettings& settings,
                                                 client::HttpRequest request) {
  ASSIGN_OR_RETURN(const oauth::Url url, oauth::Url::Parse(request.url));
  request.use_proxy = !url.at.IsLoopback();
  request.ca_pem = settings.ca_pem();
  request.timeout = kProviderTimeout;
  request.max_reply_bytes = 1 * kMiB;
  absl::StatusOr<client::HttpReply> reply = client::HttpClient().Send(request);
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kUnavailable, reply.status()));
  return reply;
}

std::shared_ptr<const Provider::Published> Provider::Current(const std::string& issuer) {
  const std::lock_guard lock(mutex_);
  const bool is_usable = published_ && published_->issuer == issuer &&
                         absl::Now() - published_->fetched_at < kKeysUsableTime;
  return is_usable ? published_ : nullptr;
}

void Provider::Refresh(const v1::FrontSettings& settings, const Published* seen) {
  if (Current(settings.issuer()).get() != seen ||
      fetches_paid_at_ > After(kFetchGap * (kFetchBurst - 1))) {
    return;
  }
  absl::StatusOr<Published> fetched = FetchPublished(settings);
  // A failure uses up the burst, so that those who waited for this fetch do not each try again.
  fetches_paid_at_ = fetched.ok() ? std::max(fetches_paid_at_, absl::Now()) + kFetchGap
                                  : After(kFetchGap * kFetchBurst);
  LogIfError(fetched.status(), "cannot get the keys of the provider " + settings.issuer());
  is_down_ = !fetched.ok();
  if (!fetched.ok()) return;
  const std::lock_guard lock(mutex_);
  published_ = std::make_shared<const Published>(*std::move(fetched));
}

}  // namespace sandy::front
