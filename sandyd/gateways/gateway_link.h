#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "lib/base/time.h"
#include "lib/sync/steady_cond_var.h"
#include "sandy/internal/gateway.pb.h"
#include "sandy/v1/policy.pb.h"
#include "sandyd/gateways/resolver_files.h"
#include "sandyd/gateways/throttle.h"
#include "sandyd/image/image.h"
#include "sandyd/installation.h"
#include "sandyd/jails/jail.h"

namespace sandy {

// Decides and records one run's traffic. Called on the link's thread, one call at a time.
class TrafficAuthorizer {
 public:
  virtual ~TrafficAuthorizer() = default;
  virtual gateway::Verdict Authorize(const gateway::Intent& intent) = 0;
  virtual void Completed(const gateway::Completion& completion) = 0;
  virtual void Previewed(const gateway::Preview& /*preview*/) {}
  virtual void CredentialsWanted(const std::string& /*source*/) {}
  virtual void GatewayLost() = 0;
};

// What a gateway was started with.
struct GatewaySettings {
  QuotaOwner quota_owner;
  v1::NetworkSettings network;
  std::shared_ptr<const Image> image;
  std::string mask_tag_key;  // If empty, its masks have no tags.
  std::shared_ptr<ResolverFiles> resolver;
};

struct MaskedTexts {
  std::string texts;
  uint64_t count = 0;  // How many secrets were masked.
};

// sandyd's side of one sandy-gateway, which lives as long as this does. The gateway parses what
// scripts and servers send, so nothing that it says is trusted beyond its own user's runs.
class GatewayLink {
 public:
  static absl::StatusOr<std::shared_ptr<GatewayLink>> Start(const Installation& installation,
                                                            Jailer& jailer, Throttle& throttle,
                                                            GatewaySettings settings);

  GatewayLink(Throttle& throttle, GatewaySettings settings, std::unique_ptr<Jail> jail,
              Channel channel, UniqueFd log, std::string ca_pem);
  ~GatewayLink();

  const std::string& ca_pem() const { return ca_pem_; }

  const GatewaySettings& settings() const { return settings_; }

  // Whether a new run on `image` may use this gateway.
  bool IsUsableWith(const Image& image) const;

  // `authorizer` must stay alive until CloseRun returns. Call CloseRun even if this fails.
  absl::Status OpenRun(const gateway::OpenRun& run, const std::vector<UniqueFd>& listeners,
                       TrafficAuthorizer& authorizer);
  absl::Status Renew(const std::vector<gateway::Renew>& renewals);
  // On return the gateway has dropped the run's sockets and credentials, or has been killed.
  void CloseRun(const std::string& run_id);

  // Has the gateway mask the NUL-separated `texts`, and waits for the result. On failure the caller
  // must withhold them. Do not call this from a TrafficAuthorizer, which runs on the thread that
  // receives the answer. CANCELLED if `keep_waiting` returns false before the answer comes.
  absl::StatusOr<MaskedTexts> Mask(gateway::MaskTexts request, std::string texts,
                                   const std::function<bool()>& keep_waiting = nullptr);

  // Does not wait for the webhook. `done` is called exactly once, at the latest when this is
  // destroyed, and must not call this object.
  using WebhookDone = std::function<void(const gateway::WebhookCalled&)>;
  void CallWebhook(gateway::CallWebhook call, WebhookDone done);

  // Only for a gateway that was started for this one request. CANCELLED once `abandoned` is true.
  absl::StatusOr<gateway::CredentialsFetched> FetchCredentials(
      const gateway::FetchCredentials& request, const std::function<bool()>& abandoned);

 private:
  // Gives how many secrets were masked.
  absl::StatusOr<uint64_t> AskToMask(gateway::MaskTexts request, int file,
                                     const std::function<bool()>& keep_waiting);
  absl::Status Send(const gateway::ToGateway& message, const std::vector<int>& fds = {});
  void Listen();
  void AwaitTurn();
  absl::Status Handle(const gateway::FromGateway& message);

  Throttle& throttle_;
  const GatewaySettings settings_;
  const std::unique_ptr<Jail> jail_;
  const Channel channel_;
  const UniqueFd log_;
  const std::string ca_pem_;
  const absl::Time started_ = absl::Now();

  absl::Mutex send_mutex_;
  mutable absl::Mutex mutex_;
  SteadyCondVar changed_;
  std::map<std::string, TrafficAuthorizer*> runs_ ABSL_GUARDED_BY(mutex_);
  uint64_t last_mask_id_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<uint64_t, std::optional<gateway::TextsMasked>> masks_ ABSL_GUARDED_BY(mutex_);
  uint64_t last_webhook_id_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<uint64_t, WebhookDone> webhooks_ ABSL_GUARDED_BY(mutex_);
  bool awaits_credentials_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<gateway::CredentialsFetched> credentials_ ABSL_GUARDED_BY(mutex_);
  int waiting_ ABSL_GUARDED_BY(mutex_) = 0;  // Threads in CloseRun or Mask.
  bool lost_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread listener_;
};

}  // namespace sandy
