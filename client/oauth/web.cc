#include "client/oauth/web.h"

#include <algorithm>
#include <optional>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "lib/base/hosts.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::oauth {
namespace {

constexpr absl::Duration kRequestTimeout = absl::Seconds(15);
constexpr size_t kMaxReplyBytes = 256 * kKiB;

// The least reach that covers `address`, or nothing for a reserved one.
std::optional<Reach> ReachNeededFor(const Address& address) {
  if (IsPublicAddress(address)) return Reach::kPublic;
  if (IsInside("127.0.0.0/8", address) || IsInside("::1/128", address)) return Reach::kLoopback;
  if (PrivateCidrsFor({address}, /*whole_vpc=*/false).empty()) return std::nullopt;
  return Reach::kPrivate;
}

bool NeedsLoopback(const Address& address) { return ReachNeededFor(address) == Reach::kLoopback; }

// Only TLS shows who answers for a name, so without it the URL itself must say loopback.
bool IsPlainLoopback(const Url& url) {
  const std::optional<Address> address = ParseAddress(url.at.host);
  return !url.at.tls && (url.at.host == "localhost" || (address && NeedsLoopback(*address)));
}

std::string PinFor(const Url& url, const std::vector<Address>& addresses) {
  if (addresses.empty() || ParseAddress(url.at.host)) return "";
  const auto format = [](std::string* out, const Address& address) {
    *out += address.size() == 4 ? FormatAddress(address) : "[" + FormatAddress(address) + "]";
  };
  return absl::StrCat(url.at.host, ":", url.at.port, ":", absl::StrJoin(addresses, ",", format));
}

}  // namespace

Reach ReachOf(const Url& url, const std::vector<Address>& addresses) {
  if (IsPlainLoopback(url)) return Reach::kPlainLoopback;
  Reach reach = addresses.empty() ? Reach::kPublic : Reach::kLoopback;
  for (const Address& address : addresses) {
    reach = std::min(reach, ReachNeededFor(address).value_or(Reach::kPublic));
  }
  return reach;
}

absl::Status CheckReach(Reach reach, const Url& url, const std::vector<Address>& addresses) {
  const auto refused = [&url](absl::string_view why) {
    return absl::PermissionDeniedError(absl::StrCat("Sandy refuses ", url.Origin(), ": ", why));
  };
  if (!url.at.tls && !(reach == Reach::kPlainLoopback && IsPlainLoopback(url))) {
    return refused("OAuth needs https");
  }
  for (const Address& address : addresses) {
    const std::optional<Reach> needed = ReachNeededFor(address);
    if (!needed) return refused("its address is link-local or reserved");
    if (*needed <= reach) continue;
    return refused(*needed == Reach::kPrivate
                       ? "its address is private, and a public server cannot send you there"
                       : "it is this machine, and a server elsewhere cannot send you there");
  }
  return absl::OkStatus();
}

Web::Web(Reach reach, const client::Environment& environment)
    : reach_(reach), ca_file_(client::Variable(environment, "SSL_CERT_FILE")) {
  for (const char* name : {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"}) {
    has_proxy_ = has_proxy_ || !client::Variable(environment, name).empty();
  }
}

absl::StatusOr<Web> Web::Around(const Url& url, const client::Environment& environment) {
  Web web(Reach::kPublic, environment);
  ASSIGN_OR_RETURN(const std::vector<Address> addresses, web.AddressesOf(url.at.host));
  web.reach_ = ReachOf(url, addresses);
  return web;
}

absl::StatusOr<std::vector<Address>> Web::AddressesOf(const std::string& host) {
  if (const std::optional<Address> address = ParseAddress(host))
    return std::vector<Address>{*address};
  if (host == "localhost" || absl::EndsWith(host, ".localhost")) {
    return std::vector<Address>{*ParseAddress("127.0.0.1"), *ParseAddress("::1")};
  }
  if (const auto known = addresses_.find(host); known != addresses_.end()) return known->second;
  const absl::StatusOr<std::vector<Address>> found = LookUpHost(host);
  if (!found.ok() && !has_proxy_) {
    return absl::AbortedError(absl::StrCat("cannot find ", host, ": ", found.status().message()));
  }
  return addresses_[host] = found.value_or(std::vector<Address>());
}

absl::Status Web::Check(const Url& url) {
  RETURN_IF_ERROR(CheckReach(reach_, url, {}));
  // The browser may be on another machine, which can resolve more names than this one.
  return CheckReach(reach_, url, AddressesOf(url.at.host).value_or(std::vector<Address>()));
}

absl::StatusOr<client::HttpReply> Web::Send(const Url& url, client::HttpRequest request,
                                            const std::stop_token& stop) {
  RETURN_IF_ERROR(CheckReach(reach_, url, {}));
  ASSIGN_OR_RETURN(const std::vector<Address> addresses, AddressesOf(url.at.host));
  RETURN_IF_ERROR(CheckReach(reach_, url, addresses));
  request.url = url.Text();
  request.pinned_addresses = PinFor(url, addresses);
  // A proxy resolves the name again, so its answer would not be the one that gave the reach.
  request.use_proxy = ReachOf(url, addresses) == Reach::kPublic;
  request.ca_file = ca_file_;
  request.max_reply_bytes = kMaxReplyBytes;
  request.headers.emplace_back("User-Agent: sandy");
  if (request.timeout == absl::ZeroDuration()) request.timeout = kRequestTimeout;
  absl::StatusOr<client::HttpReply> reply = client::HttpClient().Send(request, stop);
  if (reply.ok() || absl::IsCancelled(reply.status())) return reply;
  return absl::AbortedError(
      absl::StrCat("cannot talk to ", url.Origin(), ": ", Printable(reply.status().message())));
}

}  // namespace sandy::oauth
