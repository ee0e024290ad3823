// Which upstream addresses may be dialled, and by which way.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

using Address = std::vector<uint8_t>;  // 4 or 16 bytes, in network order.

// Whether an address is an ordinary one on the internet. Anything that could lead to this host, its
// network or its metadata service is not, nor is an IPv6 form that embeds an IPv4 address.
bool IsPublicAddress(std::span<const uint8_t> address);

// Whether `upstream` may be dialled at `address`, on a host whose interfaces have those in `own`.
bool MayDial(const Upstream& upstream, const Address& address, const std::vector<Address>& own);

bool GoesThroughProxy(const Configure& network, const Upstream& upstream);

}  // namespace sandy::gateway
