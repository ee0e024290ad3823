#pragma once

#include <string>

#include "mcp-http/auth/provider.h"
#include "mcp-http/cluster/homes.h"
#include "mcp-http/limits.h"
#include "mcp-http/mcp/endpoint.h"
#include "mcp-http/pages/keys.h"
#include "mcp-http/pages/site.h"
#include "mcp-http/settings.h"

namespace sandy::front {

// How the front is reached.
struct Exposure {
  bool tls;
  bool is_loopback;
  bool is_behind_proxy;
  std::string self;  // This host's entry in oidc.hosts, if any.
};

// Applies the checks that every request must pass, and hands it to its handler. Thread-safe.
class Router {
 public:
  Router(const client::Daemon& daemon, const Exposure& exposure)
      : exposure_(exposure),
        settings_(daemon),
        peers_(exposure.self, exposure.tls),
        homes_(daemon, peers_),
        mcp_(daemon),
        pages_(daemon, provider_, limits_, peers_, homes_) {}

  // Whether sandyd accepts this front, and its settings fit the exposure.
  absl::Status CheckSettings();

  void Serve(http::Exchange& exchange);

 private:
  absl::StatusOr<std::string> OriginFor(const v1::FrontSettings& settings,
                                        const http::Request& request) const;
  std::string AddressOf(const http::Request& request) const;
  void Route(const RequestContext& context);
  void ServeAgent(const RequestContext& context);
  void ServeKeys(const RequestContext& context);
  // Sends a response to a caller who has proved no identity, unless they are past their rate.
  void AnswerStranger(http::Exchange& exchange, const http::Response& response);

  const Exposure exposure_;
  SettingsCache settings_;
  Provider provider_;
  Limits limits_;
  const Peers peers_;
  const HomeHosts homes_;
  McpEndpoint mcp_;
  const pages::Site pages_;
  pages::KeysOfAllHosts all_keys_;
};

}  // namespace sandy::front
