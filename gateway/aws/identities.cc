#include "gateway/aws/identities.h"

#include <set>
#include <utility>

#include <absl/strings/str_cat.h>

#include "gateway/limits.h"
#include "lib/base/credential_sources.h"
#include "lib/base/placeholder.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::gateway {
namespace {

// Emulators take credentials such as "test", which innocent errors also contain.
constexpr size_t kMinScannedSize = 8;
constexpr const char* kNoAnswer =
    "the client that started this run did not supply its AWS credentials in time";

SecretScanner ScannerFor(const Keys& keys) {
  std::vector<std::string> secrets = {keys.access_key_id, keys.secret_access_key,
                                      keys.session_token};
  std::erase_if(secrets, [](const std::string& one) { return one.size() < kMinScannedSize; });
  return SecretScanner(secrets);
}

Keys ToKeys(const Credentials& credentials) {
  return {.access_key_id = credentials.access_key_id(),
          .secret_access_key = credentials.secret_access_key(),
          .session_token = credentials.session_token()};
}

std::shared_ptr<const RealKeys> ToRealKeys(const Credentials& credentials) {
  if (credentials.access_key_id().empty()) return nullptr;
  const int64_t expiry = credentials.expires_at_ms();
  return std::make_shared<const RealKeys>(
      ToKeys(credentials), expiry == 0 ? absl::InfiniteFuture() : absl::FromUnixMillis(expiry));
}

}  // namespace

Keys NewPlaceholder() {
  return {.access_key_id = placeholder::NewAccessKeyId(),
          .secret_access_key = placeholder::NewSecretAccessKey(),
          .session_token = placeholder::NewToken()};
}

RealKeys::RealKeys(Keys real, absl::Time expires)
    : keys(std::move(real)), scanner(ScannerFor(keys)), expiry(expires) {}

absl::Status Identity::CheckUsable(absl::Time now) const {
  if (!real) {
    return absl::PermissionDeniedError(
        failure.empty() ? "this run has no AWS credentials; pass profile (--profile) or imdsPort "
                          "(--imds-port), and try again. "
                          "Even the profile `default` must be named: sandy_access and `sandyctl "
                          "access` list them"
                        : failure);
  }
  if (now >= real->expiry) {
    const std::string remedy =
        failure.empty()
            ? "; log in to AWS again for the profile, or keep the server at imdsPort running"
            : ": " + failure;
    return absl::PermissionDeniedError(absl::StrCat(
        "credentials expired at ", FormatTimestamp(real->expiry),
        assumed_role_arn.empty() ? " and were not renewed" + remedy : "; assume the role again"));
  }
  // These two go into headers.
  const std::string sent = real->keys.access_key_id + real->keys.session_token;
  if (Printable(sent) != sent) {
    return absl::PermissionDeniedError(
        "this run's AWS credentials hold control characters; check the profile or the IMDS server");
  }
  return absl::OkStatus();
}

Identities::Identities(const OpenRun& open, Keys imds_placeholder)
    : imds_placeholder_(std::move(imds_placeholder)) {
  for (const AwsIdentity& given : open.identities()) {
    given_.push_back(
        {.profile = given.profile(),
         .account_id = given.account_id(),
         .placeholder = ToKeys(given.placeholder()),
         .real = ToRealKeys(given.credentials()),
         .failure = given.on_demand() && !given.has_credentials() ? kNoAnswer : given.absence(),
         .is_mentioned = given.is_mentioned()});
  }
}

Identity Identities::Find(absl::string_view access_key_id) const {
  // The identity of an IMDS port has no placeholder of its own.
  if (!access_key_id.empty()) {
    for (const Identity& identity : given_) {
      if (identity.placeholder.access_key_id == access_key_id) return identity;
    }
    for (const Identity& identity : assumed_) {
      if (identity.placeholder.access_key_id == access_key_id) return identity;
    }
  }
  Identity first = given_.empty() ? Identity() : given_.front();
  first.placeholder = imds_placeholder_;
  return first;
}

std::vector<Identity> Identities::Usable(const Identity& first, absl::Time now) const {
  std::vector<Identity> usable = {first};
  const auto is_other = [&](const Identity& identity) {
    return identity.real != first.real && identity.CheckUsable(now).ok();
  };
  for (const Identity& profile : given_) {
    if (!profile.is_mentioned && is_other(profile)) usable.push_back(profile);
  }
  std::set<std::string> accounts;
  if (!first.assumed_role_arn.empty()) accounts.insert(first.account_id);
  for (auto role = assumed_.rbegin(); role != assumed_.rend(); ++role) {
    if (is_other(*role) && accounts.insert(role->account_id).second) usable.push_back(*role);
  }
  return usable;
}

std::string Identities::SourceOf(absl::string_view access_key_id) const {
  const Identity identity = Find(access_key_id);
  return identity.assumed_role_arn.empty() ? AwsSource(identity.profile) : "";
}

void Identities::Apply(const Renew& renew) {
  const std::string& account = renew.identity().account_id();
  for (Identity& identity : given_) {
    if (AwsSource(identity.profile) != renew.source()) continue;
    identity.failure = renew.failure();
    if (!renew.has_identity()) continue;
    if (!account.empty() && !identity.account_id.empty() && account != identity.account_id) {
      identity.failure = absl::StrCat("their source now gives keys of the account ", account,
                                      ", and this run began with ", identity.account_id);
      continue;
    }
    identity.real = ToRealKeys(renew.identity().credentials());
    if (!account.empty()) identity.account_id = account;
  }
}

void Identities::AddAssumed(Identity identity, absl::Time now) {
  if (assumed_.size() >= kMaxAssumedRolesPerRun) {
    std::erase_if(assumed_, [&](const Identity& old) { return now >= old.real->expiry; });
  }
  if (assumed_.size() >= kMaxAssumedRolesPerRun) assumed_.pop_front();
  assumed_.push_back(std::move(identity));
}

}  // namespace sandy::gateway
