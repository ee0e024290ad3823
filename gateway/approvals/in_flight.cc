#include "gateway/approvals/in_flight.h"

#include "gateway/upstream_connection.h"

namespace sandy::gateway {

void ApprovedInFlight::Add(UpstreamConnection& connection) {
  connections_->insert(&connection);
  connection.Pin();
}

void ApprovedInFlight::Remove(UpstreamConnection& connection) {
  if (connections_->erase(&connection) > 0) connection.Unpin();
}

void ApprovedInFlight::Close() {
  grace_.expires_after(kApprovedGraceTime);
  grace_.async_wait([weak = std::weak_ptr(connections_)](const boost::system::error_code&) {
    const std::shared_ptr<Connections> connections = weak.lock();
    if (!connections) return;
    for (UpstreamConnection* connection : std::exchange(*connections, {})) {
      connection->Unpin();
      connection->Close();
    }
  });
}

}  // namespace sandy::gateway
