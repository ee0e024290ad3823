#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "policy/aws.h"
#include "sandy/internal/gateway.pb.h"
#include "sandyd/gateways/request_recorder.h"
#include "sandyd/runs/aws_usage.h"

namespace sandy {

// Decides one run's AWS calls under the policy, using what earlier calls established. Not
// thread-safe.
class AwsAuthorizer {
 public:
  AwsAuthorizer(uid_t user, const v1::Grant& grant, const policy::AwsAccessTable& table,
                AwsUsage& usage)
      : user_(user), grant_(grant), table_(table), usage_(usage) {}

  // Tells the gateway which ownership checks to make before it asks for a decision on `call`. This
  // never allows the call.
  gateway::Verdict NeededChecks(const gateway::AwsCall& call) const;

  RequestDecision DecideRequest(const gateway::Intent& intent);

  // Counts a call that is otherwise allowed against the user's hourly caps, or gives its refusal.
  std::optional<policy::Decision> Admit(const gateway::Intent& intent);

  void Completed(const gateway::Completion& completion);

 private:
  policy::AwsRequest ToRequest(const gateway::AwsCall& call) const;

  const uid_t user_;
  const v1::Grant& grant_;
  const policy::AwsAccessTable& table_;
  AwsUsage& usage_;
  std::set<std::string> confirmed_accounts_;
  std::map<uint64_t, policy::AwsRequest> in_flight_;  // By id.
};

}  // namespace sandy
