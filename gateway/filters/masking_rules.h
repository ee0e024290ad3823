#pragma once

#include "lib/masking/rules.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

inline masking::Rules RulesWith(const MaskingNames& names) {
  return masking::Rules(
      masking::Finder(masking::Names({names.secret_names().begin(), names.secret_names().end()},
                                     {names.plain_names().begin(), names.plain_names().end()})));
}

}  // namespace sandy::gateway
