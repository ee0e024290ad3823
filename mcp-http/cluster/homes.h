#pragma once

#include <functional>
#include <string>

#include "client/rpc/daemon.h"
#include "mcp-http/cluster/peers.h"

namespace sandy::front {

inline constexpr const char* kHomePath = "/cluster/home";

// Where several hosts serve one URL, each user has a home: the one host that keeps their work.
//
// Only the first of oidc.hosts assigns homes, so two hosts can never assign different ones. A home
// never changes unless its host is retired, so each host stores those that it learns, and needs no
// other host for a user whom it has seen. Thread-safe.
class HomeHosts {
 public:
  HomeHosts(const client::Daemon& daemon, const Peers& peers) : daemon_(daemon), peers_(peers) {}

  // Calls `serve_here` if this host is the user's home, and otherwise has their home answer the
  // request, waiting a while if that is restarting. On failure the response may have begun.
  absl::Status ServeAtHome(const RequestContext& context, const v1::RemoteUser& user,
                           const std::string& body, const std::function<void()>& serve_here) const;

  // For another host's request to kHomePath. GET asks what this host knows, and POST for a
  // decision.
  http::Response AnswerPeer(const RequestContext& context, const v1::RemoteUser& user) const;

 private:
  struct Survey {
    std::string home;                   // Empty if no host that answered knows of one.
    std::vector<std::string> answered;  // With this host.
  };

  absl::StatusOr<std::string> Find(const RequestContext& context, const v1::RemoteUser& user) const;
  absl::StatusOr<std::string> Search(const RequestContext& context,
                                     const v1::RemoteUser& user) const;
  absl::Status PassOn(const RequestContext& context, const std::string& home,
                      const std::string& body, bool logs_failure) const;
  Survey AskAround(const RequestContext& context) const;
  // Stores `proposed` unless it is empty or there is a home already. Gives the stored home, if any.
  absl::StatusOr<std::string> Settle(const v1::RemoteUser& user, const std::string& proposed) const;

  const client::Daemon daemon_;
  const Peers& peers_;
};

}  // namespace sandy::front
