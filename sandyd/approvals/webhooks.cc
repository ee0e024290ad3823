#include "sandyd/approvals/webhooks.h"

#include <unistd.h>

#include <array>
#include <climits>

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "lib/base/hosts.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "policy/webhooks.h"
#include "sandyd/gateways/upstream.h"
#include "sandyd/secrets/secret_file.h"

namespace sandy {
namespace {

constexpr int kMaxWebhooksInFlight = 64;
constexpr absl::Duration kWebhookTick = absl::Milliseconds(100);
// Longer than a gateway takes for all its attempts at one message.
constexpr absl::Duration kLongestDelivery = absl::Minutes(1);

// No user has this uid, so no requester's work shares the gateway's limits or can starve it.
QuotaOwner WebhookQuotaOwner() {
  QuotaOwner owner = {static_cast<uid_t>(-1)};
  owner.limits.set_requests_per_second(1);
  return owner;
}

std::vector<v1::Webhook> WebhooksOf(const policy::Policy& policy, const std::string& grant_name) {
  for (const v1::Grant& grant : policy.proto().grant()) {
    const auto& webhooks = grant.approvers().webhook();
    if (grant.name() == grant_name) return {webhooks.begin(), webhooks.end()};
  }
  return {};
}

absl::StatusOr<policy::WebhookUrl> UrlOf(const v1::Webhook& webhook) {
  if (webhook.url_file().empty()) return policy::WebhookUrl::Parse(webhook.url(), webhook);
  ASSIGN_OR_RETURN(const std::string text, ReadSecretLine(webhook.url_file()));
  absl::StatusOr<policy::WebhookUrl> url = policy::WebhookUrl::Parse(text, webhook);
  RETURN_IF_ERROR(Annotate(url.status(), "the URL in " + webhook.url_file()));
  return url;
}

absl::StatusOr<gateway::CallWebhook> AddressedCall(const v1::Webhook& webhook) {
  ASSIGN_OR_RETURN(const policy::WebhookUrl url, UrlOf(webhook));
  gateway::CallWebhook call;
  gateway::Upstream& upstream = *call.mutable_upstream();
  if (webhook.connect_to().empty()) {
    upstream = ToUpstream(url.server);
    upstream.set_any_address(url.server.IsLoopback() || ParseAddress(url.server.host).has_value());
    *upstream.mutable_private_cidrs() = webhook.private_cidrs();
  } else {
    ASSIGN_OR_RETURN(const auto to, policy::Endpoint::ParseHostPort(webhook.connect_to()));
    upstream = ToDirectUpstream(to);
    upstream.set_tls(url.server.tls);
  }
  call.set_host(url.server.host);
  call.set_port(url.server.port);
  call.set_path_and_query(url.target);
  call.set_is_slack(webhook.format() == v1::Webhook::SLACK);
  return call;
}

// This is all that a webhook learns.
void DescribeBatch(const AnnouncementQueue::Batch& batch, const v1::OidcSettings& oidc,
                   gateway::CallWebhook& call) {
  if (oidc.has_pages()) call.set_pages_url(std::string(absl::StripSuffix(oidc.url(), "/")));
  std::array<char, HOST_NAME_MAX + 1> host = {};
  if (gethostname(host.data(), HOST_NAME_MAX) == 0) call.set_sandy_host(Printable(host.data()));
  for (const v1::Approval& approval : batch) {
    gateway::CallWebhook::Request& request = *call.add_requests();
    request.set_id(approval.id());
    request.set_requester(approval.user());
    request.set_action(approval.action());
    request.set_target(approval.target());
    request.set_resource(approval.resource());
    request.set_expires_at_ms(approval.expires_at_ms());
  }
}

audit::Fields FieldsOfBatch(const AnnouncementQueue::Batch& batch) {
  std::vector<std::string> ids;
  ids.reserve(batch.size());
  for (const v1::Approval& approval : batch) ids.push_back(approval.id());
  return {{"ids", ids}, {"grant", batch.front().grant()}};
}

}  // namespace

Webhooks::Webhooks(const policy::LivePolicy& policy, ImageManager& images, GatewayPool& gateways,
                   audit::Log& audit)
    : policy_(policy),
      images_(images),
      gateways_(gateways),
      audit_(audit),
      sender_([this](const std::stop_token& stop) { SendUntilStopped(stop); }) {}

void Webhooks::Announce(const v1::Approval& approval) {
  if (WebhooksOf(*policy_.Get(), approval.grant()).empty()) return;
  const absl::MutexLock lock(&mutex_);
  if (stopped_) return Drop({approval}, "sandyd was stopping");
  if (!queue_.Add(approval, absl::Now())) return Drop({approval}, "too many messages were waiting");
  changed_.SignalAll();
}

void Webhooks::Stop() {
  sender_.request_stop();
  if (sender_.joinable()) sender_.join();
  const absl::MutexLock lock(&mutex_);
  stopped_ = true;
  while (const auto batch = queue_.TakeDue(absl::InfiniteFuture())) {
    Drop(*batch, "sandyd was stopping");
  }
}

void Webhooks::SendUntilStopped(const std::stop_token& stop) {
  while (SleepUntil(After(kWebhookTick), stop)) {
    if (in_flight_ == 0 || absl::Now() - last_sent_ > kLongestDelivery) gateway_.reset();
    if (!gateway_) {
      const absl::MutexLock lock(&mutex_);
      changed_.WaitFor(&mutex_, stop, absl::InfiniteDuration(),
                       [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !queue_.empty(); });
    }
    const std::optional<Batch> batch = TakeNext();
    if (!batch) continue;
    int64_t number = 0;
    for (const v1::Webhook& webhook : WebhooksOf(*policy_.Get(), batch->front().grant())) {
      audit::Fields fields = FieldsOfBatch(*batch);
      fields.emplace_back("webhook", ++number);
      const absl::Status sent = Send(*batch, webhook, fields);
      if (!sent.ok()) Record(fields, "failed", Message(sent));
    }
  }
  gateway_.reset();
}

std::optional<Webhooks::Batch> Webhooks::TakeNext() {
  // A gateway with an outdated `network` gets no more, so that it is soon replaced.
  if (in_flight_ >= kMaxWebhooksInFlight ||
      (gateway_ && !gateways_.IsCurrent(*gateway_, WebhookQuotaOwner()))) {
    return std::nullopt;
  }
  const absl::MutexLock lock(&mutex_);
  return queue_.TakeDue(absl::Now());
}

absl::Status Webhooks::Send(const Batch& batch, const v1::Webhook& webhook, audit::Fields fields) {
  ASSIGN_OR_RETURN(gateway::CallWebhook call, AddressedCall(webhook));
  DescribeBatch(batch, policy_.Get()->proto().oidc(), call);
  if (!gateway_) {
    ASSIGN_OR_RETURN(const std::shared_ptr<const Image> image, images_.Acquire());
    ASSIGN_OR_RETURN(gateway_, gateways_.StartUnshared(WebhookQuotaOwner(), image));
  }
  ++in_flight_;
  last_sent_ = absl::Now();
  const auto done = [this, fields = std::move(fields)](const gateway::WebhookCalled& called) {
    audit::Fields all = fields;
    all.insert(all.end(), {{"attempts", called.attempts()}, {"status", called.status()}});
    if (called.status() / 100 == 2) {
      Record(all, "delivered", "");
    } else {
      Record(all, "failed",
             called.status() == 0 ? called.error() : absl::StrCat("it answered ", called.status()));
    }
    --in_flight_;
  };
  gateway_->CallWebhook(std::move(call), done);
  return absl::OkStatus();
}

void Webhooks::Drop(const Batch& batch, const std::string& why) {
  Record(FieldsOfBatch(batch), "dropped", why);
}

// The record is the daemon's own, since an error may name the operator's files and addresses.
void Webhooks::Record(audit::Fields fields, const char* outcome, const std::string& error) {
  const std::string shown = Printable(Utf8Prefix(error, 1000));
  fields.insert(fields.end(), {{"outcome", outcome}, {"error", shown}});
  LogIfError(audit_.Append("approval_webhook", audit::DaemonSubject(), fields).status(),
             "record a message to a webhook");
  if (!shown.empty()) LogAs(Severity::kWarning, "a webhook was not told of a request: " + shown);
}

std::vector<std::string> WebhookWarnings(const v1::Policy& policy) {
  std::vector<std::string> warnings;
  for (const v1::Grant& grant : policy.grant()) {
    for (const v1::Webhook& webhook : grant.approvers().webhook()) {
      if (const absl::Status usable = UrlOf(webhook).status(); !usable.ok()) {
        warnings.push_back(absl::StrCat("grant ", Quote(grant.name()),
                                        ": a webhook cannot be called: ", usable.message()));
      }
    }
  }
  return warnings;
}

}  // namespace sandy
