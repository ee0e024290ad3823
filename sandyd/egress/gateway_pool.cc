#include "sandyd/egress/gateway_pool.h"

namespace sandy {

absl::StatusOr<std::shared_ptr<GatewayLink>> GatewayPool::Acquire(
    uid_t user, const std::shared_ptr<const Image>& image) {
  std::unique_lock pool_lock(mutex_);
  Slot& slot = slots_[user];
  pool_lock.unlock();

  const std::lock_guard lock(slot.mutex);
  if (auto running = slot.gateway.lock(); running && running->Suits(*image)) return running;
  ASSIGN_OR_RETURN(std::shared_ptr<GatewayLink> started, StartUnshared(image));
  slot.gateway = started;
  return started;
}

absl::StatusOr<std::shared_ptr<GatewayLink>> GatewayPool::StartUnshared(
    const std::shared_ptr<const Image>& image) {
  absl::StatusOr<std::shared_ptr<GatewayLink>> started =
      GatewayLink::Start(installation_, jailer_, network_, image);
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kUnavailable,
                           Annotate(started.status(), "cannot start the gateway")));
  return started;
}

}  // namespace sandy
