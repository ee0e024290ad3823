#include "sandyd/rpc/image_transfer_handlers.h"

#include "lib/base/log.h"

namespace sandy::handlers {

absl::Status ExportImage(const Daemon& daemon, const AdmittedCall& call,
                         const ImageTransfer::Send& send, const std::function<bool()>& has_left) {
  if (!call.is_operator && !call.grant->manage_images()) {
    return absl::PermissionDeniedError(
        "only root, operators and grants with `manage_images: true` can export the image");
  }
  const absl::Status exported = daemon.image_transfer->Export(
      call.Subject(), send, [&] { return !has_left() && !call.HasLostAccess(); });
  RETURN_IF_ERROR(call.CheckStillAllowed());
  return Annotate(exported, "cannot export the image");
}

absl::StatusOr<v1::Image> ImportImage(const Daemon& daemon, const AdmittedCall& call,
                                      const ImageTransfer::Receive& receive,
                                      const std::function<bool()>& has_left) {
  if (call.caller.uid() != 0) {
    return absl::PermissionDeniedError(
        "only root can import an image, because it says which AWS calls are reads; use sudo");
  }
  RETURN_IF_ERROR(
      daemon.image_transfer->Import(call.Subject(), receive, [&] { return !has_left(); }));
  daemon.pool->RetireAll();  // Pooled sandboxes keep the old image on disk.
  daemon.servers->RetireAll();
  daemon.images->Sweep();
  if (const auto image = daemon.images->Acquire(); image.ok()) {
    daemon.backends->Provision(image->get(), Log);
  }
  return daemon.images->Describe();
}

}  // namespace sandy::handlers
