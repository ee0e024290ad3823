#include "sandyd/gateway/origin.h"

#include <absl/strings/str_cat.h>

#include "sandyd/gateway/address.h"
#include "sandyd/gateway/limits.h"

namespace sandy::gateway {
namespace {

constexpr uint32_t kHttpsPort = 443;
constexpr size_t kMaxAddressesTried = 4;
// The gateway never sends a request twice, so it must not pick a connection that the server is
// about to close. Five seconds is a common keep-alive time.
constexpr std::chrono::seconds kReuseWindow{4};

absl::Status Closed() { return absl::AbortedError("the script closed the connection"); }

bool IsPublic(const Tcp::endpoint& endpoint) {
  const asio::ip::address address = endpoint.address();
  return address.is_v4() ? IsPublicAddress(address.to_v4().to_bytes())
                         : IsPublicAddress(address.to_v6().to_bytes());
}

absl::Status KeepPublic(std::vector<Tcp::endpoint>& addresses) {
  const std::string first = addresses.front().address().to_string();
  std::erase_if(addresses, [](const Tcp::endpoint& address) { return !IsPublic(address); });
  if (!addresses.empty()) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat(
      "it resolves to ", first, ", and only an endpoint_override may have a private address"));
}

}  // namespace

// getaddrinfo cannot be interrupted, so a lookup may outlive the Origin that gave up on it.
struct Origin::Lookup {
  explicit Lookup(const Executor& executor) : resolver(executor), finished(executor) {}

  Tcp::resolver resolver;
  Signal finished;
  absl::Status status = absl::DeadlineExceededError("the DNS lookup timed out");
  Addresses addresses;
};

Task<absl::Status> Origin::Open(const std::string& host) {
  if (closed_) co_return Closed();
  if (stream_ && Clock::now() - released_ < kReuseWindow && stream_->IsQuiet()) {
    co_return absl::OkStatus();
  }
  Upstream target;
  target.set_tls(true);
  target.set_host(host);
  target.set_port(kHttpsPort);
  if (run_.endpoint_override()) target = *run_.endpoint_override();

  Addresses addresses;
  CO_RETURN_IF_ERROR(co_await Resolve(target, addresses));
  if (!run_.endpoint_override()) CO_RETURN_IF_ERROR(KeepPublic(addresses));
  CO_RETURN_IF_ERROR(co_await Dial(addresses));
  if (!target.tls()) co_return absl::OkStatus();

  absl::StatusOr<Owned<SSL>> session = run_.shared().trust.NewSession(target.host());
  CO_RETURN_IF_ERROR(session.status());
  Task<absl::Status> handshake = stream_->Handshake(*std::move(session));
  co_return co_await std::move(handshake);
}

Task<absl::Status> Origin::Resolve(const Upstream& target, Addresses& addresses) {
  boost::system::error_code is_name;
  const asio::ip::address literal = asio::ip::make_address(target.host(), is_name);
  if (!is_name) {
    addresses.emplace_back(literal, target.port());
    co_return absl::OkStatus();
  }
  lookup_ = std::make_shared<Lookup>(run_.shared().executor);
  lookup_->resolver.async_resolve(
      target.host(), absl::StrCat(target.port()), Tcp::resolver::numeric_service,
      [lookup = lookup_](const boost::system::error_code& error,
                         const Tcp::resolver::results_type& results) {
        lookup->addresses.assign(results.begin(), results.end());
        lookup->status = results.empty()
                             ? absl::UnavailableError("the DNS lookup failed: " + error.message())
                             : absl::OkStatus();
        lookup->finished.Notify();
      });
  co_await lookup_->finished.Wait(kResolveTimeout);
  lookup_->resolver.cancel();
  addresses = lookup_->addresses;
  co_return closed_ ? Closed() : lookup_->status;
}

Task<absl::Status> Origin::Dial(const Addresses& addresses) {
  absl::Status status;
  for (size_t i = 0; i < addresses.size() && i < kMaxAddressesTried; ++i) {
    stream_ = std::make_unique<Stream>(Tcp::socket(run_.shared().executor));
    status = co_await stream_->Connect(addresses[i]);
    if (closed_) co_return Closed();
    if (status.ok()) break;
  }
  co_return status;
}

void Origin::Release(bool reusable) {
  released_ = Clock::now();
  if (!reusable) stream_.reset();
}

void Origin::Close() {
  closed_ = true;
  if (lookup_) lookup_->finished.Notify();
  if (stream_) stream_->Close();
}

}  // namespace sandy::gateway
