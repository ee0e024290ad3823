#include "sandyd/rpc/same_person.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "sandyd/rpc/subordinate_uids.h"

namespace sandy {
namespace {

// The local accounts that can act as `uid`, with itself.
absl::StatusOr<std::set<uid_t>> AccountsBehind(uid_t uid) {
  const std::optional<std::vector<uid_t>> owners = OwnersOfSubordinate(uid);
  if (!owners) {
    return absl::PermissionDeniedError(absl::StrCat("Sandy cannot tell who else can act as uid ",
                                                    uid, "; an operator must fix /etc/subuid"));
  }
  std::set<uid_t> accounts(owners->begin(), owners->end());
  accounts.insert(uid);
  return accounts;
}

absl::StatusOr<IdentityMatch> CompareLocals(uid_t first, uid_t second) {
  ASSIGN_OR_RETURN(const std::set<uid_t> firsts, AccountsBehind(first));
  ASSIGN_OR_RETURN(const std::set<uid_t> seconds, AccountsBehind(second));
  const auto is_shared = [&seconds](uid_t account) { return seconds.contains(account); };
  return std::ranges::any_of(firsts, is_shared) ? IdentityMatch::kSame : IdentityMatch::kDifferent;
}

absl::StatusOr<IdentityMatch> CompareAcross(const AdmittedCall& call, uid_t local,
                                            const policy::SignIn& remote) {
  ASSIGN_OR_RETURN(const std::set<uid_t> accounts, AccountsBehind(local));
  const auto may_be = [&](uid_t account) {
    return call.live.Get()->MayBeOnePerson(account, remote);
  };
  return std::ranges::any_of(accounts, may_be) ? IdentityMatch::kMaybeSame
                                               : IdentityMatch::kDifferent;
}

// The subject, and the name if the user has one.
std::set<std::string> NamesOf(const std::string& label, const std::string& subject) {
  return {absl::AsciiStrToLower(label.substr(0, label.rfind('#'))),
          absl::AsciiStrToLower(policy::kRemoteLabelPrefix + subject)};
}

}  // namespace

absl::StatusOr<IdentityMatch> CompareIdentities(const AdmittedCall& call, uid_t other) {
  if (call.caller.uid() == other) return IdentityMatch::kSame;
  const std::optional<policy::SignIn>& own = call.caller.sign_in();
  if (!policy::IsRemoteUid(other)) {
    return own ? CompareAcross(call, other, *own) : CompareLocals(call.caller.uid(), other);
  }
  const std::optional<RemoteUserRow> row = call.remote_users.Find(other);
  if (!row) return IdentityMatch::kMaybeSame;
  if (!own) return CompareAcross(call, call.caller.uid(), {row->issuer, row->subject});
  // After a change of provider, the same people have new subjects.
  if (own->issuer != row->issuer) return IdentityMatch::kMaybeSame;
  // Some providers give a person one subject for their agent and another for the pages. Only a name
  // would show that, so without names the policy must vouch for the subject.
  const std::set<std::string> names = NamesOf(call.caller.Label(), own->subject);
  const std::set<std::string> others = NamesOf(row->label, row->subject);
  const bool has_names = names.size() > 1 && others.size() > 1;
  if (!has_names && call.live.Get()->proto().oidc().subject_claim().empty()) {
    return IdentityMatch::kMaybeSame;
  }
  const auto is_own = [&names](const std::string& name) { return names.contains(name); };
  return std::ranges::any_of(others, is_own) ? IdentityMatch::kMaybeSame
                                             : IdentityMatch::kDifferent;
}

}  // namespace sandy
