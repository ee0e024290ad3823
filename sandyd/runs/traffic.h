#pragma once

#include <map>
#include <string>

#include "policy/aws.h"
#include "sandyd/audit/log.h"
#include "sandyd/egress/gateway_link.h"
#include "sandyd/runs/run.h"

namespace sandy {

// The one place where a run's requests are decided. Each is recorded before it is allowed.
class RunTraffic final : public TrafficJudge {
 public:
  RunTraffic(Run& run, const v1::Grant& grant, audit::Log& audit)
      : run_(run), grant_(grant), audit_(audit) {}

  gateway::Verdict Judge(const gateway::Intent& intent) override;
  void Completed(const gateway::Completion& completion) override;
  void GatewayLost() override;

  // For after the gateway has closed the run.
  const google::protobuf::RepeatedPtrField<v1::Refusal>& refusals() const { return refusals_; }

 private:
  struct InFlight {
    int64_t seq;
    std::string action;
  };

  policy::Decision Decide(const gateway::Intent& intent);
  void NoteRefusal(const std::string& action, const std::string& reason);

  Run& run_;
  const v1::Grant& grant_;
  audit::Log& audit_;
  uint64_t requests_ = 0;
  std::map<uint64_t, InFlight> in_flight_;
  google::protobuf::RepeatedPtrField<v1::Refusal> refusals_;
};

}  // namespace sandy
