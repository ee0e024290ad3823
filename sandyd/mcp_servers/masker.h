#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sandyd/gateways/gateway_link.h"
#include "sandyd/mcp_servers/plan.h"

namespace sandy {

// Masks secrets in one server's output, using that server's own gateway. Thread-safe.
class ServerMasker {
 public:
  // Asks `gateway` which of the server's settings are secrets.
  static absl::StatusOr<ServerMasker> Make(const ServerPlan& plan,
                                           std::shared_ptr<GatewayLink> gateway);

  const std::vector<std::string>& secrets() const { return secrets_; }

  // Masks the config's secrets, and with `all_rules` any others. See GatewayLink::Mask.
  absl::StatusOr<MaskedTexts> Mask(std::string texts, bool all_rules) const;

  // The same for a failure's text, which is replaced by a note if it cannot be masked.
  MaskedTexts MaskWords(std::string words, bool all_rules = true) const;

 private:
  ServerMasker() = default;

  std::shared_ptr<GatewayLink> gateway_;
  gateway::MaskingNames names_;
  std::vector<std::string> secrets_;
};

}  // namespace sandy
