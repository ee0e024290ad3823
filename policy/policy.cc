#include "policy/policy.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <google/protobuf/text_format.h>

#include "lib/base/text.h"

namespace sandy::policy {
namespace {

using Entries = google::protobuf::RepeatedPtrField<std::string>;

using Kind = AccountName::Kind;

enum class Match { kNo, kUnknown, kYes };

bool HasId(const Caller& caller, Kind kind, uint32_t id) {
  return kind == Kind::kUser ? caller.uid() == id
                             : std::ranges::count(caller.groups(), id, &Group::gid) > 0;
}

// A caller matches only by uid or gid. Their account name is used only to rule out a match.
Match MatchEntry(Kind kind, const std::string& entry, const Caller& caller, const AccountIds& ids) {
  // Digits always mean an id, so an account named "0" is not root.
  if (const std::optional<uint32_t> id = ParseId(entry)) {
    return HasId(caller, kind, *id) ? Match::kYes : Match::kNo;
  }
  const bool has_name = kind == Kind::kUser && caller.name().has_value();
  const auto found = ids.find({kind, entry});
  if (found == ids.end()) {
    return has_name && !MayBeSameAccount(*caller.name(), entry) ? Match::kNo : Match::kUnknown;
  }
  if (HasId(caller, kind, found->second.id)) {
    return found->second.state == ResolvedId::State::kExpired ? Match::kUnknown : Match::kYes;
  }
  // Two accounts have this name, or its uid has just changed.
  return has_name && caller.name() == entry ? Match::kUnknown : Match::kNo;
}

bool ListsGroupOf(const Entries& entries, const Caller& caller, const AccountIds& ids) {
  if (caller.is_subordinate()) return false;
  return std::any_of(entries.begin(), entries.end(), [&](const std::string& entry) {
    return MatchEntry(Kind::kGroup, entry, caller, ids) == Match::kYes;
  });
}

// For a grant, or its approvers.
template <typename Members>
bool ListsRemote(const v1::Policy& policy, const Members& members, const SignIn& sign_in) {
  const auto is_theirs = [&](const std::string& group) { return sign_in.groups.contains(group); };
  return policy.has_oidc() && sign_in.issuer == policy.oidc().issuer() &&
         (std::ranges::count(members.oidc_subjects(), sign_in.subject) > 0 ||
          std::ranges::any_of(members.oidc_groups(), is_theirs));
}

const Entries& EntriesOf(const v1::Grant& grant, Kind kind) {
  return kind == Kind::kUser ? grant.users() : grant.groups();
}

// The first grant that applies to the caller, or that might if a name could be resolved.
struct Candidate {
  const v1::Grant* grant = nullptr;
  std::optional<AccountName> doubt;  // The name that makes the match uncertain, if any.
  bool by_group = false;
};

Candidate FindCandidate(const v1::Policy& policy, const Caller& caller, const AccountIds& ids) {
  for (const v1::Grant& grant : policy.grant()) {
    if (caller.sign_in()) {
      if (ListsRemote(policy, grant, *caller.sign_in())) return {&grant};
      continue;
    }
    std::optional<AccountName> doubt;
    for (const Kind kind : {Kind::kUser, Kind::kGroup}) {
      for (const std::string& entry : EntriesOf(grant, kind)) {
        const Match match = MatchEntry(kind, entry, caller, ids);
        if (match == Match::kYes) return {&grant, std::nullopt, kind == Kind::kGroup};
        if (match == Match::kUnknown && !doubt) doubt = {kind, entry};
      }
    }
    if (doubt) return {&grant, doubt};
  }
  return {};
}

// A name, and where the policy uses it.
struct NameUse {
  AccountName name;
  std::string location;
  bool precedes_a_grant;
};

std::vector<NameUse> NameUses(const v1::Policy& policy) {
  std::vector<NameUse> uses;
  const auto add = [&](Kind kind, const Entries& entries, const std::string& location,
                       bool precedes) {
    for (const std::string& entry : entries) {
      if (!ParseId(entry)) uses.push_back({{kind, entry}, location, precedes});
    }
  };
  add(Kind::kGroup, policy.operators(), "operators", false);
  for (int i = 0; i < policy.grant_size(); ++i) {
    const v1::Grant& grant = policy.grant(i);
    for (const Kind kind : {Kind::kGroup, Kind::kUser}) {
      add(kind, EntriesOf(grant, kind), "grant " + Quote(grant.name()),
          i + 1 < policy.grant_size());
    }
    const std::string approvers = "the approvers of grant " + Quote(grant.name());
    add(Kind::kGroup, grant.approvers().groups(), approvers, false);
    add(Kind::kUser, grant.approvers().users(), approvers, false);
  }
  add(Kind::kGroup, policy.auditors(), "auditors", false);
  add(Kind::kGroup, policy.metrics().readers(), "metrics.readers", false);
  const v1::OidcSettings& oidc = policy.oidc();
  Entries users;
  if (!oidc.front_user().empty()) *users.Add() = oidc.front_user();
  for (const v1::LocalAccount& account : oidc.local_account()) *users.Add() = account.user();
  add(Kind::kUser, users, "oidc", false);
  return uses;
}

std::string Consequence(const NameUse& use, const AccountIds& ids) {
  if (const auto known = ids.find(use.name); known != ids.end()) {
    return absl::StrCat("its last id, ", known->second.id,
                        known->second.state == ResolvedId::State::kExpired
                            ? ", no longer gives access"
                            : ", stands for it for up to an hour");
  }
  if (!use.precedes_a_grant) return "it gives nobody access";
  return use.name.kind == Kind::kGroup
             ? "nobody gets a later grant"
             : "no caller whose own account does not resolve gets a later grant";
}

std::string Remedy(const AccountName& name) {
  return absl::StrCat("check `getent ", name.kind == Kind::kUser ? "passwd " : "group ",
                      Quote(name.name),
                      "`, and then fix the directory, create the account, or correct the entry, "
                      "which may be a numeric id");
}

}  // namespace

const v1::Grant* Policy::GrantFor(const Caller& caller) const {
  if (IsRevoked(caller.uid())) return nullptr;
  const Candidate candidate = FindCandidate(proto_, caller, accounts_.ids);
  // Limits and revocations are per uid, so a group member could otherwise evade them by switching
  // between subordinate uids.
  if (candidate.by_group && caller.is_subordinate()) return nullptr;
  return candidate.doubt ? nullptr : candidate.grant;
}

std::optional<std::string> Policy::WhyWithheld(const Caller& caller) const {
  if (IsRevoked(caller.uid())) return kRevoked;
  const auto [grant, doubt, by_group] = FindCandidate(proto_, caller, accounts_.ids);
  if (by_group && caller.is_subordinate()) {
    return "a grant's `groups` do not admit you: your uid has no account, and is another user's "
           "subordinate uid (/etc/subuid) or could not be checked; call Sandy as yourself, as with "
           "`podman run --userns=keep-id`, or ask an operator to add the uid to that grant's "
           "`users`";
  }
  if (!doubt) return std::nullopt;
  const auto known = accounts_.ids.find(*doubt);
  const bool resolves =
      known != accounts_.ids.end() && known->second.state == ResolvedId::State::kCurrent;
  return absl::StrCat(
      "no grant can be chosen for you: grant ", Quote(grant->name()), " names ", doubt->Describe(),
      resolves ? ", which is your account's name but resolves to another uid"
               : ", which does not resolve",
      ", so Sandy cannot tell whether that grant is yours; an operator can ", Remedy(*doubt));
}

bool Policy::IsOperator(const Caller& caller) const {
  return caller.uid() == 0 ||
         (!IsRevoked(caller.uid()) && ListsGroupOf(proto_.operators(), caller, accounts_.ids));
}

bool Policy::IsAuditor(const Caller& caller) const {
  return !IsRevoked(caller.uid()) && ListsGroupOf(proto_.auditors(), caller, accounts_.ids);
}

bool Policy::IsApprover(const Caller& caller, std::optional<absl::string_view> grant) const {
  const auto is_caller = [&](const std::string& entry) {
    return MatchEntry(Kind::kUser, entry, caller, accounts_.ids) == Match::kYes;
  };
  const auto lists_caller = [&](const v1::Grant& candidate) {
    const v1::Approvers& approvers = candidate.approvers();
    if (grant && candidate.name() != *grant) return false;
    if (caller.sign_in()) return ListsRemote(proto_, approvers, *caller.sign_in());
    return std::ranges::any_of(approvers.users(), is_caller) ||
           ListsGroupOf(approvers.groups(), caller, accounts_.ids);
  };
  return !IsRevoked(caller.uid()) && std::ranges::any_of(proto_.grant(), lists_caller);
}

bool Policy::MayReadMetrics(const Caller& caller) const {
  return IsOperator(caller) || (!IsRevoked(caller.uid()) &&
                                ListsGroupOf(proto_.metrics().readers(), caller, accounts_.ids));
}

bool Policy::IsFront(const Caller& caller) const {
  return proto_.has_oidc() && !caller.sign_in() && !IsRevoked(caller.uid()) &&
         MatchEntry(Kind::kUser, proto_.oidc().front_user(), caller, accounts_.ids) == Match::kYes;
}

bool Policy::MayBeOnePerson(uid_t local, const SignIn& remote) const {
  if (remote.issuer != proto_.oidc().issuer()) return true;
  const Caller account(local, static_cast<gid_t>(-1), std::nullopt, {});
  bool is_listed = false;
  for (const v1::LocalAccount& entry : proto_.oidc().local_account()) {
    const Match match = MatchEntry(Kind::kUser, entry.user(), account, accounts_.ids);
    if (match != Match::kNo && std::ranges::count(entry.subjects(), remote.subject) > 0)
      return true;
    is_listed |= match == Match::kYes;
  }
  return !is_listed;
}

std::vector<AccountName> Policy::Names() const {
  std::vector<AccountName> names;
  std::set<AccountName> seen;
  for (const NameUse& use : NameUses(proto_)) {
    if (seen.insert(use.name).second) names.push_back(use.name);
  }
  return names;
}

std::vector<std::string> Policy::NameWarnings() const {
  std::vector<std::string> warnings;
  for (const NameUse& use : NameUses(proto_)) {
    const auto known = accounts_.ids.find(use.name);
    if (known != accounts_.ids.end() && known->second.state == ResolvedId::State::kCurrent)
      continue;
    warnings.push_back(absl::StrCat(use.location, ": ", use.name.Describe(),
                                    " does not resolve, so ", Consequence(use, accounts_.ids), "; ",
                                    Remedy(use.name)));
  }
  return warnings;
}

Policy Policy::With(Accounts accounts) const {
  Policy policy = *this;
  policy.accounts_ = std::move(accounts);
  return policy;
}

std::optional<uint32_t> ParseId(absl::string_view text) {
  uint32_t id = 0;
  if (!std::ranges::all_of(text, absl::ascii_isdigit) || !absl::SimpleAtoi(text, &id)) {
    return std::nullopt;
  }
  return id;
}

std::string BackendName(v1::Backend backend) {
  return absl::AsciiStrToLower(v1::Backend_Name(backend));
}

std::optional<v1::Backend> BackendFromName(absl::string_view name) {
  v1::Backend backend = v1::BACKEND_UNSPECIFIED;
  if (!v1::Backend_Parse(absl::AsciiStrToUpper(name), &backend) ||
      backend == v1::BACKEND_UNSPECIFIED) {
    return std::nullopt;
  }
  return backend;
}

std::string ToText(const v1::Policy& policy) {
  std::string text;
  google::protobuf::TextFormat::PrintToString(policy, &text);
  return text;
}

}  // namespace sandy::policy
