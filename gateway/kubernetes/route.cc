#include "gateway/kubernetes/route.h"

namespace sandy::gateway {

UpstreamRoute RouteToCluster(const Cluster& cluster, Request& request) {
  const Kubernetes& settings = cluster.settings;
  const Upstream& upstream = settings.server();
  const ServerAddress server = {
      .host = upstream.host(), .port = upstream.port(), .tls = upstream.tls()};
  request.path.insert(0, settings.path_prefix());
  request.headers.Set("host", server.HostHeader());
  request.headers.Set("accept-encoding", "identity");  // Compressed errors cannot be scanned.
  request.headers.Remove("authorization");
  const std::string& token = settings.credentials().token();
  if (!token.empty()) request.headers.Add("authorization", "Bearer " + token);

  UpstreamRoute route = {
      .upstream = upstream, .certified_name = server.host, .trust = cluster.trust};
  route.shareable = true;
  if (!settings.tls_server_name().empty()) route.certified_name = settings.tls_server_name();
  return route;
}

}  // namespace sandy::gateway
