// A grant's `masking` block. The masking itself is in lib/masking, and root does none of it.
#pragma once

#include <string>

#include "policy/config_location.h"

namespace sandy::policy {

absl::Status CheckMasking(const v1::MaskingGrant& masking, const ConfigLocation& location);

// Whether the operator has switched masking off for `action`, as the audit log names it.
bool IsUnmasked(const v1::Grant& grant, const std::string& action);

}  // namespace sandy::policy
