#include "gateway/net/address.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "lib/base/hosts.h"

namespace sandy::gateway {
namespace {

bool IsLoopback(absl::string_view host) {
  const std::optional<Address> address = ParseAddress(host);
  if (!address) return host == "localhost";
  return IsInside("127.0.0.0/8", *address) || IsInside("::1/128", *address);
}

}  // namespace

bool MayDial(const Upstream& upstream, const Address& address, const std::vector<Address>& own) {
  if (upstream.any_address()) return true;
  if (IsPublicAddress(address) && std::ranges::find(own, address) == own.end()) return true;
  return std::ranges::any_of(upstream.private_cidrs(),
                             [&](const std::string& range) { return IsInside(range, address); });
}

std::string WhyNotDialled(const Upstream& upstream, const std::vector<Address>& addresses) {
  const std::string found =
      absl::StrCat(upstream.host(), " resolves to ", FormatAddress(addresses.front()));
  const std::string line = PrivateCidrsFor(addresses, /*whole_vpc=*/upstream.aws_endpoint());
  if (line.empty()) {
    return found +
           ", which is reserved, and in no private_cidrs of your grant; check its DNS record";
  }
  return absl::StrCat(found, ", which is private or this host's own. ",
                      upstream.aws_endpoint()
                          ? "If that is a VPC endpoint, an operator can allow it by adding this "
                            "line to the grant's aws block: "
                          : "An operator can allow it by adding this line to the grant's block "
                            "for this host: ",
                      line);
}

bool GoesThroughProxy(const Configure& network, const Upstream& upstream) {
  if (network.proxy().host().empty() || upstream.direct() || IsLoopback(upstream.host()))
    return false;
  return std::ranges::none_of(network.no_proxy(), [&](const std::string& entry) {
    return MatchesNoProxy(entry, upstream.host());
  });
}

}  // namespace sandy::gateway
