#include "sandyd/gateways/gateway_pool.h"

namespace sandy {

absl::StatusOr<std::shared_ptr<GatewayLink>> GatewayPool::Acquire(
    const QuotaOwner& user, const std::shared_ptr<const Image>& image) {
  absl::ReleasableMutexLock pool_lock(&mutex_);
  Slot& slot = slots_[user.uid];
  pool_lock.Release();

  const absl::MutexLock lock(&slot.mutex);
  if (auto running = slot.gateway.lock();
      running && running->IsUsableWith(*image) && IsCurrent(*running, user)) {
    return running;
  }
  ASSIGN_OR_RETURN(std::shared_ptr<GatewayLink> started,
                   Start(user, image, tag_key_.ForUser(user.uid)));
  slot.gateway = started;
  return started;
}

bool GatewayPool::IsCurrent(const GatewayLink& gateway, const QuotaOwner& user) const {
  const GatewaySettings& settings = gateway.settings();
  return settings.quota_owner.limits.requests_per_second() == user.limits.requests_per_second() &&
         settings.network.SerializeAsString() ==
             policy_.Get()->proto().network().SerializeAsString();
}

absl::StatusOr<std::shared_ptr<GatewayLink>> GatewayPool::StartUnshared(
    const QuotaOwner& user, const std::shared_ptr<const Image>& image) {
  return Start(user, image, /*tag_key=*/"");
}

absl::StatusOr<std::shared_ptr<GatewayLink>> GatewayPool::Start(
    const QuotaOwner& user, const std::shared_ptr<const Image>& image, std::string tag_key) {
  absl::StatusOr<std::shared_ptr<GatewayLink>> started = GatewayLink::Start(
      installation_, jailer_, throttle_,
      {user, policy_.Get()->proto().network(), image, std::move(tag_key), resolver_});
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kUnavailable,
                           Annotate(started.status(), "cannot start the gateway")));
  return started;
}

}  // namespace sandy
