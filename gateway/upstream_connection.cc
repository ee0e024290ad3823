#include "gateway/upstream_connection.h"

#include <ifaddrs.h>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include "gateway/http/http1.h"
#include "gateway/limits.h"
#include "gateway/net/address.h"
#include "lib/base/crypto.h"

namespace sandy::gateway {
namespace {

constexpr size_t kMaxAddressesTried = 4;
// The gateway never sends a request twice, so it must not pick a connection that the server is
// about to close. Five seconds is a common keep-alive time. A shareable one may still come back
// from the ConnectionCache, because those servers are known to keep connections open for longer.
constexpr std::chrono::seconds kReuseWindow{4};
constexpr std::chrono::seconds kFetchTimeout{30};

absl::Status Closed() { return absl::AbortedError("the script closed the connection"); }

absl::StatusOr<std::vector<Address>> OwnAddresses() {
  ifaddrs* first = nullptr;
  RETURN_IF_ERROR(Sys(getifaddrs(&first), "list this host's addresses"));
  const Owned<ifaddrs> list(first, freeifaddrs);
  std::vector<Address> own;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr != nullptr) own.push_back(AddressIn(entry->ifa_addr));
  }
  return own;
}

// Removes forbidden addresses. The rest are dialled without another lookup, which defeats DNS
// rebinding.
absl::Status KeepAllowed(const Upstream& target, std::vector<Tcp::endpoint>& addresses) {
  if (target.any_address()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<Address> own, OwnAddresses());
  std::vector<Address> refused;
  std::erase_if(addresses, [&](const Tcp::endpoint& endpoint) {
    Address address = AddressIn(endpoint.data());
    if (MayDial(target, address, own)) return false;
    refused.push_back(std::move(address));
    return true;
  });
  if (!addresses.empty()) return absl::OkStatus();
  return absl::PermissionDeniedError(WhyNotDialled(target, refused));
}

// The cache key: a hash of all the settings with which a connection is made and verified.
std::string RouteKey(const UpstreamRoute& route, const TlsClientConfig& trust) {
  Sha256 hash;
  hash.UpdateField(route.upstream.SerializeAsString());
  hash.UpdateField(route.certified_name);
  hash.UpdateField(trust.fingerprint());
  hash.UpdateField(route.shareable ? "shareable" : "");
  return hash.FinishHex();
}

}  // namespace

Task<absl::Status> UpstreamConnection::Open(const UpstreamRoute& route) {
  if (run_ != nullptr && run_->replay() != nullptr)
    co_return absl::PermissionDeniedError("a replay has no network");
  if (closed_) co_return Closed();
  TlsClientConfig& trust = route.trust ? *route.trust : *shared_.trust;
  std::string key = RouteKey(route, trust);
  if (pinned_ || key != route_key_ || !idle_since_ || Clock::now() - *idle_since_ >= kReuseWindow ||
      !stream_->IsQuiet()) {
    ReturnToCache();
    route_key_ = std::move(key);
    shareable_ = route.shareable;
    stream_ = pinned_ ? nullptr : shared_.connection_cache.TakeConnection(route_key_);
  }
  idle_since_.reset();
  is_new_ = !stream_;
  if (stream_) co_return absl::OkStatus();
  co_return co_await Connect(route, trust);
}

Task<absl::Status> UpstreamConnection::Fetch(const UpstreamRoute& route, const Request& request,
                                             size_t max_bytes, Response& reply) {
  using Kind = HttpParser::Kind;
  HttpParser parser(request.method == "HEAD" ? Kind::kResponseToHead : Kind::kResponse);
  const std::string text = FormatRequestHead(request) + request.body;
  absl::Status outcome = co_await Open(route);
  if (outcome.ok()) outcome = co_await stream_->Write(text);
  if (outcome.ok()) outcome = co_await ReadWhole(parser, max_bytes, reply);
  // After an interim reply, the final one is still to come on this connection.
  Release(/*reusable=*/outcome.ok() && parser.head().keep_alive && reply.status >= 200);
  co_return outcome;
}

Task<absl::Status> UpstreamConnection::ReadWhole(HttpParser& parser, size_t max_bytes,
                                                 Response& reply) {
  CO_RETURN_IF_ERROR(co_await stream_->ReadHead(parser, kFetchTimeout));
  reply.status = parser.head().status;
  reply.headers = parser.head().headers;
  std::string piece;
  while (!parser.done()) {
    CO_RETURN_IF_ERROR(co_await stream_->ReadBody(parser, piece, kFetchTimeout));
    reply.body += piece;
    if (reply.body.size() > max_bytes)
      co_return absl::UnavailableError(absl::StrCat("its reply is over ", max_bytes, " bytes"));
  }
  co_return absl::OkStatus();
}

Task<absl::Status> UpstreamConnection::Connect(const UpstreamRoute& route, TlsClientConfig& trust) {
  if (route.upstream.has_proxy() || GoesThroughProxy(shared_.network, route.upstream)) {
    const absl::Status tunnelled = co_await Tunnel(route.upstream);
    CO_RETURN_IF_ERROR(Annotate(tunnelled, "the proxy"));
  } else {
    CO_RETURN_IF_ERROR(co_await Reach(route.upstream));
  }
  if (!route.upstream.tls()) co_return absl::OkStatus();

  const Owned<SSL_SESSION> earlier = shared_.connection_cache.FindSession(route_key_);
  absl::StatusOr<Owned<SSL>> session = trust.NewSession(route.certified_name, earlier.get());
  CO_RETURN_IF_ERROR(session.status());
  Task<absl::Status> handshake = stream_->Handshake(*std::move(session));
  co_return co_await std::move(handshake);
}

Task<absl::Status> UpstreamConnection::Reach(const Upstream& target) {
  Addresses addresses;
  CO_RETURN_IF_ERROR(co_await Resolve(target, addresses));
  const absl::Status allowed = KeepAllowed(target, addresses);
  if (absl::IsPermissionDenied(allowed) && run_ != nullptr) {
    run_->ReportRefusal(Intent::CONNECTION, target.host(), allowed.message());
  }
  CO_RETURN_IF_ERROR(allowed);
  co_return co_await Dial(addresses);
}

Task<absl::Status> UpstreamConnection::Tunnel(const Upstream& target) {
  const Configure& network = shared_.network;
  const Upstream& proxy = target.has_proxy() ? target.proxy() : network.proxy();
  const bool is_networks_proxy =
      proxy.host() == network.proxy().host() && proxy.port() == network.proxy().port();
  Addresses addresses;
  CO_RETURN_IF_ERROR(co_await Resolve(proxy, addresses));
  CO_RETURN_IF_ERROR(co_await Dial(addresses));

  Request request;
  request.method = "CONNECT";
  request.path = ServerAddress{.host = target.host(), .port = target.port()}.HostAndPort();
  request.headers.Add("host", request.path);
  if (is_networks_proxy && !network.proxy_credentials().empty()) {
    request.headers.Add("proxy-authorization",
                        "Basic " + absl::Base64Escape(network.proxy_credentials()));
  }
  const std::string head = FormatRequestHead(request);
  CO_RETURN_IF_ERROR(co_await stream_->Write(head));
  // Everything after the head belongs to the tunnel. Errors report only the status code, because
  // the proxy's message could quote the credentials.
  HttpParser answer(HttpParser::Kind::kResponseToHead);
  CO_RETURN_IF_ERROR(co_await stream_->ReadHead(answer, kHandshakeTimeout));
  const int status = answer.head().status;
  if (status / 100 == 2) co_return absl::OkStatus();
  co_return absl::UnavailableError(absl::StrCat(
      "it answered ", status, " to CONNECT",
      status == 407 ? "; an operator should check the policy's proxy_credentials_file" : ""));
}

Task<absl::Status> UpstreamConnection::Resolve(const Upstream& target, Addresses& addresses) {
  boost::system::error_code is_name;
  const asio::ip::address literal = asio::ip::make_address(target.host(), is_name);
  if (!is_name) {
    addresses.emplace_back(literal, target.port());
    co_return absl::OkStatus();
  }
  if (target.host() == "localhost") {
    addresses.emplace_back(asio::ip::address_v4::loopback(), target.port());
    addresses.emplace_back(asio::ip::address_v6::loopback(), target.port());
    co_return absl::OkStatus();
  }
  if (closed_) co_return Closed();
  lookup_ = shared_.resolver.Start(target.host());
  co_await lookup_->finished.Wait(kResolveTimeout);
  const Resolver::Answer answer = std::exchange(lookup_, nullptr)->answer;
  if (closed_) co_return Closed();
  CO_RETURN_IF_ERROR(answer.status());
  for (const Address& address : *answer) {
    addresses.emplace_back(asio::ip::make_address(FormatAddress(address)), target.port());
  }
  co_return absl::OkStatus();
}

Task<absl::Status> UpstreamConnection::Dial(const Addresses& addresses) {
  absl::Status status;
  for (size_t i = 0; i < addresses.size() && i < kMaxAddressesTried; ++i) {
    stream_ = std::make_unique<Stream>(Tcp::socket(shared_.executor));
    status = co_await stream_->Connect(addresses[i]);
    if (closed_) co_return Closed();
    if (status.ok()) break;
  }
  co_return status;
}

void UpstreamConnection::Release(bool reusable) {
  idle_since_.reset();
  if (!reusable || closed_) return stream_.reset();
  idle_since_ = Clock::now();
  // Only now, as TLS 1.3 sends its tickets after the handshake.
  if (shareable_ && is_new_)
    shared_.connection_cache.KeepSession(route_key_, stream_->Resumption());
}

void UpstreamConnection::ReturnToCache() {
  const std::optional<Clock::time_point> since = std::exchange(idle_since_, std::nullopt);
  if (since && shareable_)
    shared_.connection_cache.KeepConnection(route_key_, std::move(stream_), *since);
}

void UpstreamConnection::Unpin() {
  pinned_ = false;
  if (close_wanted_) Close();
}

void UpstreamConnection::Close() {
  close_wanted_ = true;
  if (pinned_) return;
  closed_ = true;
  ReturnToCache();
  if (lookup_) lookup_->finished.Notify();
  if (stream_) stream_->Close();
}

}  // namespace sandy::gateway
