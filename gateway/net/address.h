// Which upstream addresses may be dialled, and whether through a proxy.
#pragma once

#include <string>
#include <vector>

#include "lib/base/addresses.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

// Whether `upstream` may be dialled at `address`, on a host whose interfaces have those in `own`.
bool MayDial(const Upstream& upstream, const Address& address, const std::vector<Address>& own);

// The refusal for an upstream that may be dialled at none of its `addresses`, with the remedy.
std::string WhyNotDialled(const Upstream& upstream, const std::vector<Address>& addresses);

bool GoesThroughProxy(const Configure& network, const Upstream& upstream);

}  // namespace sandy::gateway
