#pragma once

#include <memory>

#include "sandyd/daemon.h"
#include "sandyd/rpc/gate.h"
#include "sandyd/rpc/stall_watch.h"

namespace grpc {
class Service;
}

namespace sandy {

// The API as one caller sees it. The identity is fixed here, so no request can change it.
std::shared_ptr<grpc::Service> MakeService(const Daemon& daemon, Gate& gate, StallWatch& stalls,
                                           policy::Caller caller);

}  // namespace sandy
