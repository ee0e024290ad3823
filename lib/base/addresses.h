// Resolves host names and classifies IP addresses, for the gateway and `sandyctl doctor`.
#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "lib/base/status.h"

namespace sandy {

using Address = std::vector<uint8_t>;  // 4 or 16 bytes, in network order.

std::string FormatAddress(const Address& address);

// Empty for a socket address of another family.
Address AddressIn(const sockaddr* socket_address);

// False if `range` is not in CIDR notation.
bool IsInside(absl::string_view range, const Address& address);

// Whether an address is an ordinary one on the internet. Anything that could lead to this host, its
// network or its metadata service is not, nor is an IPv6 form that embeds an IPv4 address.
bool IsPublicAddress(std::span<const uint8_t> address);

// `entry` is a host pattern or a range. As in curl and Go, a range matches only a host that is
// written as an address: the names that go to a proxy are not looked up.
bool MatchesNoProxy(absl::string_view entry, absl::string_view host);

// The policy's text that would allow `addresses`: `private_cidrs: "10.20.0.5/32"`. With
// `whole_vpc`, a private address is widened to the largest possible VPC, since VPC endpoints have a
// different address for each zone and service. Empty if all are reserved, as a metadata service's
// is.
std::string PrivateCidrsFor(const std::vector<Address>& addresses, bool whole_vpc);

// Asks the host's resolver, and blocks until that answers or gives up. A success is never empty.
absl::StatusOr<std::vector<Address>> LookUpHost(const std::string& name);

}  // namespace sandy
