#pragma once

#include <string>
#include <vector>

#include "lib/masking/known_secrets.h"
#include "sandyd/egress/ledger.h"

namespace sandy {

// Records a server's requests without the secrets of its config, which a URL may hold. This runs
// on the gateway's own line, and so cannot ask the gateway to do it.
class ServerLedger : public TrafficLedger {
 public:
  using TrafficLedger::TrafficLedger;

  // Call before the first request. Any part of a remote server's path may be its token.
  void Hide(const std::vector<std::string>& secrets, bool is_remote);

  absl::StatusOr<gateway::Verdict> Enter(gateway::Intent intent, Ruling ruling);
  absl::Status Complete(gateway::Completion completion);

 private:
  masking::KnownSecrets secrets_;
  bool is_remote_ = false;
};

}  // namespace sandy
