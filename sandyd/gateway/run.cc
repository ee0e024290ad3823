#include "sandyd/gateway/run.h"

#include <absl/strings/str_cat.h>

#include "lib/base/text.h"
#include "lib/base/time.h"
#include "sandyd/gateway/limits.h"

namespace sandy::gateway {

RealKeys::RealKeys(const Credentials& credentials)
    : keys{.access_key_id = credentials.access_key_id(),
           .secret_access_key = credentials.secret_access_key(),
           .session_token = credentials.session_token()},
      screen(keys),
      expiry(credentials.expires_at_ms() == 0 ? absl::InfiniteFuture()
                                              : absl::FromUnixMillis(credentials.expires_at_ms())) {
}

Run::Run(const Shared& shared, const OpenRun& open)
    : shared_(shared),
      id_(open.run_id()),
      aws_granted_(open.aws_granted()),
      imds_(open.region()),
      held_bytes_(kMaxHeldBytesPerRun, &shared.held_bytes) {
  if (open.has_endpoint_override()) endpoint_override_ = open.endpoint_override();
  if (open.has_credentials()) SetCredentials(open.credentials());
}

Run::~Run() { shared_.daemon.SendRunClosed(id_); }

absl::StatusOr<Endpoint> Run::FindEndpoint(absl::string_view host) const {
  std::optional<Endpoint> endpoint = shared_.catalog.Find(host);
  if (!endpoint) {
    return absl::PermissionDeniedError(
        "the host is not an AWS API endpoint, and a script can reach nothing else");
  }
  if (!aws_granted_) {
    return absl::PermissionDeniedError(
        "your grant gives no AWS access; an operator can add aws { access: READ_ONLY } to it");
  }
  return *std::move(endpoint);
}

absl::StatusOr<std::shared_ptr<const RealKeys>> Run::CurrentKeys() const {
  if (!keys_) {
    return absl::PermissionDeniedError(
        "this run has no AWS credentials; pass imdsPort (--imds-port)");
  }
  if (absl::Now() >= keys_->expiry) {
    return absl::PermissionDeniedError(absl::StrCat(
        "credentials expired at ", FormatTimestamp(keys_->expiry),
        " and were not renewed; log in to AWS again, and keep the IMDS server running"));
  }
  // These two go into headers.
  const std::string sent = keys_->keys.access_key_id + keys_->keys.session_token;
  if (Printable(sent) != sent) {
    return absl::PermissionDeniedError(
        "this run's AWS credentials hold control characters; check the IMDS server");
  }
  return keys_;
}

void Run::SetCredentials(const Credentials& credentials) {
  keys_ = std::make_shared<const RealKeys>(credentials);
}

void Run::Notice(Intent::Kind kind, absl::string_view host, absl::string_view refusal) {
  if (noticed_.size() > kMaxNoticesPerRun) return;
  if (!noticed_.insert(absl::StrCat(kind, " ", host, " ", refusal)).second) return;
  Intent intent;
  intent.set_run_id(id_);
  intent.set_kind(kind);
  intent.set_host(Printable(host));
  intent.set_refusal(absl::StrCat(
      refusal, noticed_.size() > kMaxNoticesPerRun
                   ? " (further refused lookups and connections of this run are not reported)"
                   : ""));
  shared_.daemon.Notify(std::move(intent));
}

}  // namespace sandy::gateway
