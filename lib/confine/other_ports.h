// Lets the gateway say why a connection to a granted host on the wrong port fails. Otherwise the
// kernel refuses it, nothing records it, and it looks like an outage.
#pragma once

#include <vector>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "sandy/internal/guest.pb.h"

namespace sandy {

// Has a sandbox's listener on port 443 also accept connections to the ports that `launch` does not
// list, for as long as the result stays open. Each keeps the address and port that were dialled.
// 127.0.0.0/9 is left alone, since a script's own servers listen there.
//
// `listeners` are the sockets that sandy-init bound for `launch`; with none, this does nothing. It
// attaches a BPF socket lookup program to their network namespace, which needs root. Neither the
// sandbox nor the gateway gets a descriptor or a right that it did not have.
absl::StatusOr<UniqueFd> CatchOtherPorts(const guest::Launch& launch,
                                         const std::vector<UniqueFd>& listeners);

}  // namespace sandy
