#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "lib/sync/steady_cond_var.h"
#include "sandyd/approvals/announcement_queue.h"
#include "sandyd/audit/log.h"
#include "sandyd/gateways/gateway_pool.h"
#include "sandyd/image/manager.h"

namespace sandy {

// Tells a grant's webhooks of new requests for approval, and records how each message fared. Root
// dials nothing: the messages are written and sent by a gateway that serves no user, and that runs
// only while some are on their way. Thread-safe.
class Webhooks {
 public:
  Webhooks(const policy::LivePolicy& policy, ImageManager& images, GatewayPool& gateways,
           audit::Log& audit);
  ~Webhooks() { Stop(); }

  // Never waits for a webhook, and never fails.
  void Announce(const v1::Approval& approval);

  // Records what has not been delivered, and sends no more. For one thread at a time.
  void Stop();

 private:
  using Batch = AnnouncementQueue::Batch;

  // These run on `sender_`.
  void SendUntilStopped(const std::stop_token& stop);
  std::optional<Batch> TakeNext();
  absl::Status Send(const Batch& batch, const v1::Webhook& webhook, audit::Fields fields);

  void Drop(const Batch& batch, const std::string& why);
  void Record(audit::Fields fields, const char* outcome, const std::string& error);

  const policy::LivePolicy& policy_;
  ImageManager& images_;
  GatewayPool& gateways_;
  audit::Log& audit_;

  absl::Mutex mutex_;
  SteadyCondVar changed_;
  AnnouncementQueue queue_ ABSL_GUARDED_BY(mutex_);
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;

  std::atomic<int> in_flight_ = 0;
  // Only `sender_` uses these two.
  std::shared_ptr<GatewayLink> gateway_;
  absl::Time last_sent_;
  std::jthread sender_;
};

// One for each webhook whose url_file cannot be used now.
std::vector<std::string> WebhookWarnings(const v1::Policy& policy);

}  // namespace sandy
