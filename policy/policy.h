#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "policy/caller.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

// A policy that has passed validation, with every limit filled in.
class Policy {
 public:
  // The first grant that names the caller, or null.
  const v1::Grant* GrantFor(const Caller& caller) const;

  // Root always is one.
  bool IsOperator(const Caller& caller) const;

  bool MayReadMetrics(const Caller& caller) const;

  const v1::Policy& proto() const { return proto_; }

  // Things that load, but are unlikely to do what their author meant.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  friend class PolicyParser;
  Policy() = default;

  v1::Policy proto_;
  std::vector<std::string> warnings_;
};

// The value of `text` if it is all digits and a possible uid or gid.
std::optional<uint32_t> ParseId(absl::string_view text);

// "native" for NATIVE, and back.
std::string BackendName(v1::Backend backend);
std::optional<v1::Backend> BackendFromName(absl::string_view name);

std::string ToText(const v1::Policy& policy);

}  // namespace sandy::policy
