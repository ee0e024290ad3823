// Requests to the fronts of the other hosts in the policy's oidc.hosts. Hosts share no secret and
// take no other's word for who a user is: each request carries the user's own token or cookie,
// which the receiving host checks for itself.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/common/http_client.h"
#include "mcp-http/request_context.h"

namespace sandy::front {

// Marks a request from another host, which is never passed on again. It gives no right.
inline constexpr const char* kForwardedHeader = "sandy-forwarded";

class Peers {
 public:
  // `self` is this host's entry in oidc.hosts. With `tls`, the others are expected to have a
  // certificate for the policy's `url`, as this one has.
  Peers(std::string self, bool tls) : self_(std::move(self)), tls_(tls) {}

  const std::string& self() const { return self_; }
  std::vector<std::string> Others(const RequestContext& context) const;

  // A short request of this front's own, for the user who made this one. UNAVAILABLE if nothing was
  // sent.
  absl::StatusOr<client::HttpReply> Ask(const RequestContext& context, const std::string& host,
                                        const std::string& method, const std::string& target,
                                        const std::string& body = "") const;
  // A GET to each of the others, at once. Gives the answers by host.
  std::map<std::string, absl::StatusOr<client::HttpReply>> AskOthers(
      const RequestContext& context, const std::string& target) const;

  // Passes the user's own request to `host`, and its response back. UNAVAILABLE if nothing was
  // done, as when that host is restarting. After any other failure the response may have begun.
  absl::Status Forward(const RequestContext& context, const std::string& host,
                       const std::string& body) const;

 private:
  client::HttpRequest RequestTo(const RequestContext& context, const std::string& host,
                                const std::string& target) const;

  const std::string self_;
  const bool tls_;
};

}  // namespace sandy::front
