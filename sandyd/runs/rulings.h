// From what the gateway saw to what the policy says of it. Pure functions.
#pragma once

#include <string>

#include "policy/aws.h"
#include "sandy/internal/gateway.pb.h"
#include "sandyd/audit/record.h"
#include "sandyd/runs/order.h"

namespace sandy {

struct Ruling {
  std::string action;
  policy::Decision decision;
  audit::Fields details;  // What the audit record adds for this kind of target.
  int egress_rule = -1;
};

// The gateway's own refusal outranks the policy.
Ruling Rule(const gateway::Intent& intent, const RunOrder& order,
            const policy::AwsAccessTable& aws_table);

}  // namespace sandy
