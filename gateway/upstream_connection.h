#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gateway/destination.h"
#include "gateway/net/stream.h"
#include "gateway/run.h"

namespace sandy::gateway {

// The upstream side of one sandbox connection, and the only code that looks up or dials anything.
// A connection has one owner at a time, and passes to another only between whole exchanges.
class UpstreamConnection {
 public:
  explicit UpstreamConnection(Run& run) : run_(run) {}
  UpstreamConnection(const UpstreamConnection&) = delete;
  UpstreamConnection& operator=(const UpstreamConnection&) = delete;
  ~UpstreamConnection() { ReturnToCache(); }

  // Connects stream() along `route`. A cached connection is reused only for an identical route.
  // PERMISSION_DENIED if none of the upstream's addresses may be dialled.
  Task<absl::Status> Open(const UpstreamRoute& route);
  Stream& stream() { return *stream_; }

  // Ends the use that Open began. The connection is kept if `reusable`.
  void Release(bool reusable);

  // Fails the operation in progress and all later ones.
  void Close();

 private:
  using Addresses = std::vector<Tcp::endpoint>;

  // Moves an idle connection to the ConnectionCache, if its route is shareable.
  void ReturnToCache();
  Task<absl::Status> Connect(const UpstreamRoute& route, TlsClientConfig& trust);
  Task<absl::Status> Reach(const Upstream& target);
  Task<absl::Status> Tunnel(const Upstream& target);
  Task<absl::Status> Resolve(const Upstream& target, Addresses& addresses);
  Task<absl::Status> Dial(const Addresses& addresses);

  Run& run_;
  std::string route_key_;
  bool shareable_ = false;
  bool is_new_ = false;  // The connection has not yet finished an exchange.
  std::unique_ptr<Stream> stream_;
  std::shared_ptr<Resolver::Lookup> lookup_;
  std::optional<Clock::time_point> idle_since_;
  bool closed_ = false;
};

}  // namespace sandy::gateway
