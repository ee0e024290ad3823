#include "sandyd/servers/ledger.h"

#include <absl/strings/str_replace.h>

namespace sandy {

void ServerLedger::Hide(const std::vector<std::string>& secrets, bool is_remote) {
  secrets_ = masking::KnownSecrets(secrets);
  is_remote_ = is_remote;
}

absl::StatusOr<gateway::Verdict> ServerLedger::Enter(gateway::Intent intent, Ruling ruling) {
  const std::string path = is_remote_ ? masking::MaskEndpointPath(intent.path()) : intent.path();
  for (std::string* text : {&ruling.action, &ruling.decision.reason}) {
    if (path != intent.path()) absl::StrReplaceAll({{intent.path(), path}}, text);
    *text = secrets_.Mask(*text).text;
  }
  intent.set_path(secrets_.Mask(path).text);
  // An allowed request is routed by its host, which the grant has named.
  if (!ruling.decision.allowed) intent.set_host(secrets_.Mask(intent.host()).text);
  return TrafficLedger::Enter(intent, std::move(ruling));
}

absl::Status ServerLedger::Complete(gateway::Completion completion) {
  completion.set_error(secrets_.Mask(completion.error()).text);
  return TrafficLedger::Complete(completion);
}

}  // namespace sandy
