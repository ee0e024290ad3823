#pragma once

#include "sandy/internal/gateway.pb.h"
#include "sandy/v1/policy.pb.h"

namespace sandy {

inline gateway::MaskingNames MaskingNamesOf(const v1::Grant& grant) {
  gateway::MaskingNames names;
  *names.mutable_secret_names() = grant.masking().secret_names();
  *names.mutable_plain_names() = grant.masking().plain_names();
  return names;
}

}  // namespace sandy
