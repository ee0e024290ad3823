#pragma once

#include <map>
#include <set>
#include <string>

#include "policy/aws.h"
#include "sandyd/audit/log.h"
#include "sandyd/egress/gateway_link.h"
#include "sandyd/runs/order.h"
#include "sandyd/runs/run.h"

namespace sandy {

// The one place where a run's requests are decided. Each is recorded before it is allowed.
class RunTraffic final : public TrafficJudge {
 public:
  RunTraffic(Run& run, const RunOrder& order, const policy::AwsAccessTable& aws_table,
             audit::Log& audit)
      : run_(run), order_(order), aws_table_(aws_table), audit_(audit) {}

  gateway::Verdict Judge(const gateway::Intent& intent) override;
  void Completed(const gateway::Completion& completion) override;
  void GatewayLost() override;

  // The refusals and accounts, for after the gateway has closed the run.
  const v1::RunResult& summary() const { return summary_; }

 private:
  struct InFlight {
    int64_t seq;
    std::string action;
  };

  absl::Status Route(const v1::EgressGrant& rule, const gateway::Intent& intent,
                     gateway::Verdict& verdict);
  void NoteAccount(const gateway::AwsCall& call);
  void NoteRefusal(const std::string& action, const std::string& reason);

  Run& run_;
  const RunOrder& order_;
  const policy::AwsAccessTable& aws_table_;
  audit::Log& audit_;
  uint64_t requests_ = 0;
  std::map<uint64_t, InFlight> in_flight_;
  std::map<std::string, absl::StatusOr<std::string>> secrets_;  // By file; read once in a run.
  std::set<std::string> accounts_;
  v1::RunResult summary_;
};

}  // namespace sandy
