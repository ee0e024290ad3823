#pragma once

#include "policy/aws.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy {

// Predicts whether the grant would allow a script to use this hit. This is only advice: each real
// request is decided when it is made.
policy::Decision DecideHit(const v1::SearchHit& hit, const v1::Grant& grant,
                           const policy::AwsAccessTable& aws_table);

}  // namespace sandy
