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
  explicit UpstreamConnection(Run& run) : shared_(run.shared()), run_(&run) {}
  // For a request that belongs to no run.
  explicit UpstreamConnection(const SharedState& shared) : shared_(shared) {}
  UpstreamConnection(const UpstreamConnection&) = delete;
  UpstreamConnection& operator=(const UpstreamConnection&) = delete;
  ~UpstreamConnection() { ReturnToCache(); }

  // Connects stream() along `route`. A cached connection is reused only for an identical route.
  // PERMISSION_DENIED if none of the upstream's addresses may be dialled.
  Task<absl::Status> Open(const UpstreamRoute& route);
  Stream& stream() { return *stream_; }

  // Ends the use that Open began. The connection is kept if `reusable`.
  void Release(bool reusable);

  // For the gateway's own requests: opens, sends, reads the whole reply, and releases.
  Task<absl::Status> Fetch(const UpstreamRoute& route, const Request& request, size_t max_bytes,
                           Response& reply);

  // Fails the operation in progress and all later ones.
  void Close();

  // For a request that can be sent only once. Until Unpin, Close is put off, and Open dials anew,
  // because a server may be about to close an idle connection.
  void Pin() { pinned_ = true; }
  void Unpin();

 private:
  using Addresses = std::vector<Tcp::endpoint>;

  // Moves an idle connection to the ConnectionCache, if its route is shareable.
  void ReturnToCache();
  Task<absl::Status> ReadWhole(HttpParser& parser, size_t max_bytes, Response& reply);
  Task<absl::Status> Connect(const UpstreamRoute& route, TlsClientConfig& trust);
  Task<absl::Status> Reach(const Upstream& target);
  Task<absl::Status> Tunnel(const Upstream& target);
  Task<absl::Status> Resolve(const Upstream& target, Addresses& addresses);
  Task<absl::Status> Dial(const Addresses& addresses);

  const SharedState& shared_;
  Run* run_ = nullptr;
  std::string route_key_;
  bool shareable_ = false;
  bool is_new_ = false;  // The connection has not yet finished an exchange.
  std::unique_ptr<Stream> stream_;
  std::shared_ptr<Resolver::Lookup> lookup_;
  std::optional<Clock::time_point> idle_since_;
  bool closed_ = false;
  bool pinned_ = false;
  bool close_wanted_ = false;
};

}  // namespace sandy::gateway
