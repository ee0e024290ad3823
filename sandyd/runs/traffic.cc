#include "sandyd/runs/traffic.h"

#include <absl/strings/str_cat.h>

#include "lib/base/text.h"
#include "sandyd/runs/result.h"

namespace sandy {
namespace {

constexpr int kMaxRefusalsInResult = 50;
constexpr size_t kMaxActionBytes = 300;

std::string NameAction(const gateway::Intent& intent) {
  std::string name;
  if (intent.kind() == gateway::Intent::LOOKUP) {
    name = "resolve " + intent.host();
  } else if (intent.kind() != gateway::Intent::REQUEST) {
    name = intent.host().empty() ? "connect" : "connect to " + intent.host();
  } else if (intent.operation().empty()) {
    name = absl::StrCat(intent.method(), " ", intent.host(), intent.path());
  } else {
    name = absl::StrCat(intent.service(), ":", intent.operation());
  }
  return Printable(Utf8Prefix(name, kMaxActionBytes));
}

}  // namespace

gateway::Verdict RunTraffic::Judge(const gateway::Intent& intent) {
  const std::string action = NameAction(intent);
  policy::Decision decision = Decide(intent);
  const absl::StatusOr<uint64_t> seq =
      audit_.Append("request", run_.subject(),
                    {{"action", action},
                     {"host", intent.host()},
                     {"method", intent.method()},
                     {"path", intent.path()},
                     {"region", intent.region()},
                     {"decision", decision.allowed ? "allowed" : "refused"},
                     {"reason", decision.reason}});
  if (!seq.ok()) {
    decision = {false, Message(seq.status())};
    run_.Stop(ResultOfError(seq.status()));
  }

  gateway::Verdict verdict;
  verdict.set_allowed(decision.allowed);
  if (decision.allowed) {
    in_flight_[intent.id()] = {static_cast<int64_t>(*seq), action};
  } else {
    verdict.set_reason(decision.reason);
    NoteRefusal(action, Printable(decision.reason));
  }
  return verdict;
}

policy::Decision RunTraffic::Decide(const gateway::Intent& intent) {
  // This also bounds what one run can add to the audit log.
  if (const uint32_t most = grant_.limits().requests(); ++requests_ > most) {
    const std::string detail = absl::StrCat("the script made more than ", most,
                                            " requests, which is the grant's limits.requests");
    run_.Stop(MakeResult(v1::RunResult::LIMIT_EXCEEDED, detail));
    return {false, detail};
  }
  if (!intent.refusal().empty()) return {false, intent.refusal()};
  if (intent.kind() != gateway::Intent::REQUEST) return {false, "no grant allows it"};
  return policy::DecideAws(grant_, intent.service(), intent.operation());
}

void RunTraffic::Completed(const gateway::Completion& completion) {
  const auto request = in_flight_.extract(completion.id());
  if (request.empty()) return;
  const absl::StatusOr<uint64_t> seq =
      audit_.Append("response", run_.subject(),
                    {{"request", request.mapped().seq},
                     {"action", request.mapped().action},
                     {"status", completion.status()},
                     {"requestBytes", static_cast<int64_t>(completion.request_bytes())},
                     {"responseBytes", static_cast<int64_t>(completion.response_bytes())},
                     {"error", completion.error()}});
  if (!seq.ok()) run_.Stop(ResultOfError(seq.status()));
}

void RunTraffic::GatewayLost() {
  gateway::Completion unknown;
  unknown.set_error("the gateway stopped, so the outcome is unknown");
  while (!in_flight_.empty()) {
    unknown.set_id(in_flight_.begin()->first);
    Completed(unknown);
  }
  run_.Stop(MakeResult(v1::RunResult::FAILED,
                       "the gateway stopped, so the run lost its network; run the script again"));
}

void RunTraffic::NoteRefusal(const std::string& action, const std::string& reason) {
  for (v1::Refusal& refusal : refusals_) {
    if (refusal.action() != action || refusal.reason() != reason) continue;
    refusal.set_count(refusal.count() + 1);
    return;
  }
  if (refusals_.size() == kMaxRefusalsInResult) return;
  v1::Refusal& refusal = *refusals_.Add();
  refusal.set_action(action);
  refusal.set_reason(reason);
  refusal.set_count(1);
}

}  // namespace sandy
