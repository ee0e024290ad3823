#pragma once

#include "sandy/v1/policy.pb.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::policy {

// What the grant offers, apart from the host's tools. It names no other user, and no secret's file.
v1::GrantedAccess DescribeAccess(const v1::Grant& grant);

}  // namespace sandy::policy
