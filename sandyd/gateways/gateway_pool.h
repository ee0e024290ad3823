#pragma once

#include <map>
#include <memory>

#include <absl/synchronization/mutex.h>

#include "sandyd/gateways/gateway_link.h"
#include "sandyd/secrets/mask_tag_key.h"

namespace sandy {

// Each user's runs share a gateway, which lives for as long as any of them holds it. No gateway
// ever serves two users.
class GatewayPool {
 public:
  GatewayPool(const Installation& installation, Jailer& jailer, const policy::LivePolicy& policy,
              MaskTagKey tag_key, std::string resolver_folder)
      : installation_(installation),
        jailer_(jailer),
        policy_(policy),
        tag_key_(std::move(tag_key)),
        resolver_(std::make_shared<ResolverFiles>(std::move(resolver_folder))),
        throttle_(policy) {}

  absl::StatusOr<std::shared_ptr<GatewayLink>> Acquire(const QuotaOwner& user,
                                                       const std::shared_ptr<const Image>& image);

  // Whether a gateway started now would have the same settings as `gateway`.
  bool IsCurrent(const GatewayLink& gateway, const QuotaOwner& user) const;

  // Starts a gateway for a third-party server or a replay, which must not share a process with the
  // user's credentials or mask tag key.
  absl::StatusOr<std::shared_ptr<GatewayLink>> StartUnshared(
      const QuotaOwner& user, const std::shared_ptr<const Image>& image);

 private:
  struct Slot {
    absl::Mutex mutex;  // Held while a gateway starts, so only this user waits.
    std::weak_ptr<GatewayLink> gateway ABSL_GUARDED_BY(mutex);
  };

  absl::StatusOr<std::shared_ptr<GatewayLink>> Start(const QuotaOwner& user,
                                                     const std::shared_ptr<const Image>& image,
                                                     std::string tag_key);

  const Installation& installation_;
  Jailer& jailer_;
  const policy::LivePolicy& policy_;
  const MaskTagKey tag_key_;
  const std::shared_ptr<ResolverFiles> resolver_;
  Throttle throttle_;
  absl::Mutex mutex_;
  std::map<uid_t, Slot> slots_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
