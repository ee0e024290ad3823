// Policies and callers for the tests of sandyd's parts.
#pragma once

#include <set>

#include <absl/strings/str_cat.h>

#include "policy/parse.h"

namespace sandy {

inline constexpr uid_t kAlice = 21001;
inline constexpr uid_t kBob = 21002;
inline constexpr uid_t kCarol = 21003;

inline policy::Caller CallerWith(uid_t uid) { return {uid, uid, std::nullopt, {{uid}}}; }

// The text of a grant for one user. `fields` is more text protobuf.
inline std::string GrantText(uid_t uid, absl::string_view fields = "") {
  return absl::StrCat("grant { name: 'for-", uid, "' users: '", uid, "' backends: NATIVE ", fields,
                      " }\n");
}

inline policy::Policy PolicyFrom(absl::string_view text, std::set<uid_t> revoked = {}) {
  policy::PolicyParser parser;
  const absl::Status parsed = parser.Add("policy.txtpb", text);
  const absl::StatusOr<policy::Policy> policy =
      parsed.ok() ? absl::StatusOr<policy::Policy>(std::move(parser).Finish()) : parsed;
  return policy.value().With({.revoked = std::move(revoked)});
}

}  // namespace sandy
