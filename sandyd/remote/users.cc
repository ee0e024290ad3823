#include "sandyd/remote/users.h"

#include <algorithm>
#include <set>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "lib/base/crypto.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "policy/oidc.h"

namespace sandy {
namespace {

constexpr int kMaxRemoteGroups = 1000;
// Each change of name is written to disk, and a user may hold tokens with two names at once.
constexpr absl::Duration kLeastRenameGap = absl::Hours(1);

absl::Status CheckVouchedUser(const v1::RemoteUser& user, const v1::OidcSettings& oidc) {
  if (user.issuer() != oidc.issuer()) {
    return absl::PermissionDeniedError("the sign-in is not from the policy's oidc.issuer");
  }
  if (user.expires_at_ms() <= NowMs()) return absl::UnauthenticatedError("the sign-in has expired");
  if (!policy::IsClaimText(user.subject())) {
    return absl::InvalidArgumentError("a subject must be one line of 1 to 255 bytes");
  }
  if (user.groups_size() > kMaxRemoteGroups) {
    return absl::OutOfRangeError(
        absl::StrCat("your token lists over ", kMaxRemoteGroups,
                     " groups; have your provider send only those that Sandy's policy names"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<RemoteUsers>> RemoteUsers::Open(RemoteUserRows& rows,
                                                               const Homes& homes,
                                                               audit::Log& audit) {
  auto users = std::make_unique<RemoteUsers>(rows, homes, audit);
  ASSIGN_OR_RETURN(const std::vector<RemoteUserRow> saved, rows.List());
  for (const RemoteUserRow& row : saved) users->Remember(row);
  return users;
}

absl::StatusOr<policy::Caller> RemoteUsers::Identify(const v1::RemoteUser& user,
                                                     const policy::Policy& policy) const {
  RETURN_IF_ERROR(CheckVouchedUser(user, policy.proto().oidc()));
  policy::SignIn sign_in = {user.issuer(), user.subject()};
  // No policy can name a group that is left out here.
  std::ranges::copy_if(user.groups(), std::inserter(sign_in.groups, sign_in.groups.end()),
                       policy::IsClaimText);
  const absl::MutexLock lock(&mutex_);
  const uid_t uid = UidFor({user.issuer(), user.subject()});
  return policy::Caller::Remote(uid, LabelFor(uid, user), std::move(sign_in), homes_.RootOf(uid));
}

absl::Status RemoteUsers::Register(const policy::Caller& caller) {
  const Key key = {caller.sign_in()->issuer, caller.sign_in()->subject};
  const auto is_registered = [&](const std::optional<RemoteUserRow>& row) {
    return row && Key(row->issuer, row->subject) == key && row->label == caller.Label();
  };
  if (is_registered(Find(caller.uid()))) return absl::OkStatus();

  const absl::MutexLock writing(&write_mutex_);
  const std::optional<RemoteUserRow> before = Find(caller.uid());
  if (is_registered(before)) return absl::OkStatus();
  {
    const absl::MutexLock lock(&mutex_);
    if (UidFor(key) != caller.uid() || by_label_.contains(caller.Label())) {
      return absl::UnavailableError("another new user has just taken this uid or name; try again");
    }
    if (before) renamed_at_[caller.uid()] = absl::Now();
  }
  const RemoteUserRow row = {caller.uid(), key.first, key.second, caller.Label(),
                             before ? before->home_host : ""};
  const audit::Fields fields = {
      {"issuer", row.issuer}, {"subject", row.subject}, {"was", before ? before->label : ""}};
  RETURN_IF_ERROR(audit_.Append("remote_user", {row.uid, row.label}, fields).status());
  RETURN_IF_ERROR(rows_.Save(row));
  Remember(row);
  return absl::OkStatus();
}

absl::Status RemoteUsers::RegisterSubject(const std::string& subject,
                                          const policy::Policy& policy) {
  if (!policy.proto().has_oidc()) return absl::NotFoundError("the policy has no `oidc` block");
  v1::RemoteUser user;
  user.set_issuer(policy.proto().oidc().issuer());
  user.set_subject(subject);
  user.set_expires_at_ms(INT64_MAX);
  ASSIGN_OR_RETURN(const policy::Caller caller, Identify(user, policy));
  return Register(caller);
}

absl::StatusOr<std::string> RemoteUsers::SettleHomeHost(uid_t uid, const std::string& proposed,
                                                        const v1::OidcSettings& oidc) {
  const auto is_usable = [&oidc](const std::string& host) {
    return !host.empty() && std::ranges::count(oidc.retired_hosts(), host) == 0;
  };
  if (std::string known = Find(uid).value().home_host; is_usable(known)) return known;
  if (!is_usable(proposed)) return "";
  const absl::MutexLock writing(&write_mutex_);
  RemoteUserRow row = Find(uid).value();
  if (is_usable(row.home_host)) return row.home_host;
  row.home_host = proposed;
  RETURN_IF_ERROR(audit_.Append("remote_home", {uid, row.label}, {{"host", proposed}}).status());
  RETURN_IF_ERROR(rows_.Save(row));
  Remember(row);
  return proposed;
}

absl::StatusOr<uid_t> RemoteUsers::FindByName(const std::string& name) const {
  std::set<uid_t> found;
  const absl::MutexLock lock(&mutex_);
  for (const auto& [uid, row] : users_) {
    if (row.label == name || policy::kRemoteLabelPrefix + row.subject == name) found.insert(uid);
  }
  if (found.size() == 1) return *found.begin();
  if (found.empty()) {
    return absl::NotFoundError("no remote user " + Quote(name) + " has signed in to this host");
  }
  return absl::InvalidArgumentError(absl::StrCat(Quote(name), " fits several users; give one of ",
                                                 "their uids: ", absl::StrJoin(found, ", ")));
}

absl::StatusOr<uid_t> RemoteUsers::FindBySubject(const std::string& issuer,
                                                 const std::string& subject) const {
  const absl::MutexLock lock(&mutex_);
  if (const auto known = by_key_.find({issuer, subject}); known != by_key_.end())
    return known->second;
  return absl::NotFoundError("no subject " + Quote(subject) + " has signed in to this host");
}

std::optional<RemoteUserRow> RemoteUsers::Find(uid_t uid) const {
  const absl::MutexLock lock(&mutex_);
  const auto user = users_.find(uid);
  return user == users_.end() ? std::nullopt : std::optional(user->second);
}

// A new uid comes from a hash, and not from a counter. So a database that is restored from an older
// backup still does not give one person's files to the next who signs in.
uid_t RemoteUsers::UidFor(const Key& key) const {
  if (const auto known = by_key_.find(key); known != by_key_.end()) return known->second;
  Sha256 hash;
  hash.UpdateField(key.first);
  hash.UpdateField(key.second);
  uint64_t offset = std::stoull(hash.FinishHex().substr(0, 12), nullptr, 16);
  const auto uid = [&] { return policy::kFirstRemoteUid + offset % policy::kRemoteUids; };
  while (users_.contains(uid())) ++offset;
  return uid();
}

// Users can often choose their own name, so one that another user has is marked with the uid.
std::string RemoteUsers::LabelFor(uid_t uid, const v1::RemoteUser& user) const {
  const bool has_name = policy::IsClaimText(user.name()) && !absl::StrContains(user.name(), '#');
  const auto known = users_.find(uid);
  const auto renamed = renamed_at_.find(uid);
  const bool may_rename =
      renamed == renamed_at_.end() || absl::Now() - renamed->second > kLeastRenameGap;
  if (known != users_.end() && !(has_name && may_rename)) return known->second.label;
  std::string label = policy::kRemoteLabelPrefix + (has_name ? user.name() : user.subject());
  const auto holder = by_label_.find(label);
  return holder == by_label_.end() || holder->second == uid ? label : absl::StrCat(label, "#", uid);
}

void RemoteUsers::Remember(const RemoteUserRow& row) {
  const absl::MutexLock lock(&mutex_);
  by_label_.erase(users_[row.uid].label);
  users_[row.uid] = row;
  by_key_[{row.issuer, row.subject}] = row.uid;
  by_label_[row.label] = row.uid;
}

}  // namespace sandy
