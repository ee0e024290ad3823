#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "policy/accounts.h"
#include "policy/caller.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

inline constexpr const char* kRevoked =
    "an operator has revoked your access to Sandy; they can undo that with `sandyctl user restore`";

// A policy that has passed validation, with every limit filled in. Its names match no caller until
// it is given their ids.
class Policy {
 public:
  // The first grant that names the caller, or null. It is also null if the caller is revoked, or if
  // an unresolved name means that an earlier grant might apply to them.
  const v1::Grant* GrantFor(const Caller& caller) const;

  // Why GrantFor gives null, unless the policy simply does not name the caller. The text is the
  // same for all who are refused for one reason.
  std::optional<std::string> WhyWithheld(const Caller& caller) const;

  bool IsRevoked(uid_t uid) const { return accounts_.revoked.contains(uid); }

  // Root is always an operator.
  bool IsOperator(const Caller& caller) const;

  // Root is not an auditor unless the policy says so.
  bool IsAuditor(const Caller& caller) const;

  // Whether the caller is among the approvers of this grant, or with no name, of any.
  bool IsApprover(const Caller& caller, std::optional<absl::string_view> grant = {}) const;

  bool MayReadMetrics(const Caller& caller) const;

  // Whether the caller may say which remote user has signed in.
  bool IsFront(const Caller& caller) const;

  // True unless `oidc.local_account` says that the local account is not this remote user.
  bool MayBeOnePerson(uid_t local, const SignIn& remote) const;

  const v1::Policy& proto() const { return proto_; }

  // Warnings about settings that are valid, but unlikely to do what their author meant.
  const std::vector<std::string>& warnings() const { return warnings_; }

  // Each name that needs an id, once, with the operators' first.
  std::vector<AccountName> Names() const;
  // One for each entry whose name does not resolve now.
  std::vector<std::string> NameWarnings() const;

  const Accounts& accounts() const { return accounts_; }
  Policy With(Accounts accounts) const;

 private:
  friend class PolicyParser;
  Policy() = default;

  v1::Policy proto_;
  std::vector<std::string> warnings_;
  Accounts accounts_;
};

// The value of `text` if it is all digits and a possible uid or gid.
std::optional<uint32_t> ParseId(absl::string_view text);

// "native" for NATIVE, and back.
std::string BackendName(v1::Backend backend);
std::optional<v1::Backend> BackendFromName(absl::string_view name);

std::string ToText(const v1::Policy& policy);

}  // namespace sandy::policy
