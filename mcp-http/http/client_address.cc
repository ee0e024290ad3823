#include "mcp-http/http/client_address.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include "lib/base/hosts.h"
#include "policy/endpoint.h"

namespace sandy::http {

std::string ClientOf(absl::string_view address) {
  address = absl::StripAsciiWhitespace(address);
  const absl::StatusOr<policy::Endpoint> with_port = policy::Endpoint::ParseHostPort(address);
  std::vector<uint8_t> bytes =
      ParseAddress(with_port.ok() ? with_port->host : address).value_or(std::vector<uint8_t>());
  if (bytes.size() == 16) {
    const bool is_ipv4 = Cidr::Parse("::ffff:0:0/96")->Contains(bytes);
    bytes = is_ipv4 ? std::vector(bytes.end() - 4, bytes.end())
                    : std::vector(bytes.begin(), bytes.begin() + 8);
  }
  return absl::StrJoin(std::vector<int>(bytes.begin(), bytes.end()), ".");
}

}  // namespace sandy::http
