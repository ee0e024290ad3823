// The RPCs that carry the image between hosts. Each has passed the gate.
#pragma once

#include <functional>

#include "sandyd/daemon.h"
#include "sandyd/rpc/gate.h"

namespace sandy::handlers {

absl::Status ExportImage(const Daemon& daemon, const AdmittedCall& call,
                         const ImageTransfer::Send& send, const std::function<bool()>& has_left);

absl::StatusOr<v1::Image> ImportImage(const Daemon& daemon, const AdmittedCall& call,
                                      const ImageTransfer::Receive& receive,
                                      const std::function<bool()>& has_left);

}  // namespace sandy::handlers
