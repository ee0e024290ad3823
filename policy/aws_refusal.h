// The wording that all refusals of AWS requests share.
#pragma once

#include <string>

#include <absl/strings/str_cat.h>

#include "policy/decision.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::policy::aws_refusal {

inline Decision Refuse(absl::string_view action, absl::string_view why) {
  return {false, absl::StrCat("Sandy refused ", action, ": ", why)};
}

inline std::string NameOf(const v1::Grant& grant) {
  return absl::StrCat("grant \"", grant.name(), "\"");
}

inline std::string Remedy(absl::string_view field, absl::string_view value) {
  return absl::StrCat(". An operator can allow it by adding to the grant's block: aws { ", field,
                      ": \"", value, "\" }");
}

}  // namespace sandy::policy::aws_refusal
