// From what the gateway saw to what the policy says of it. Pure functions.
#pragma once

#include <string>

#include "policy/aws.h"
#include "sandy/internal/gateway.pb.h"
#include "sandyd/egress/ledger.h"
#include "sandyd/runs/order.h"

namespace sandy {

// The gateway's own refusal outranks the policy.
Ruling Rule(const gateway::Intent& intent, const RunOrder& order,
            const policy::AwsAccessTable& aws_table);

}  // namespace sandy
