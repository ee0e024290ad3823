#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include <absl/synchronization/mutex.h>

#include "policy/policy.h"
#include "sandy/v1/remote.pb.h"
#include "sandyd/audit/log.h"
#include "sandyd/remote/homes.h"
#include "sandyd/store/remote_user_rows.h"

namespace sandy {

// Before a subject, where it must not be taken for a name.
inline constexpr const char* kSubjectPrefix = "oidc-subject:";

// Gives each remote user a uid, which is theirs for good, and a label that no other user has.
// Thread-safe.
class RemoteUsers {
 public:
  static absl::StatusOr<std::unique_ptr<RemoteUsers>> Open(RemoteUserRows& rows, const Homes& homes,
                                                           audit::Log& audit);

  RemoteUsers(RemoteUserRows& rows, const Homes& homes, audit::Log& audit)
      : rows_(rows), homes_(homes), audit_(audit) {}

  // Validates the identity that sandy-mcp-http reports, and returns its Caller. This stores
  // nothing, so that people with no role cannot fill the database.
  absl::StatusOr<policy::Caller> Identify(const v1::RemoteUser& user,
                                          const policy::Policy& policy) const;
  // Call with the result of Identify, before anything is done under its uid.
  absl::Status Register(const policy::Caller& caller);
  // The same for someone who has not signed in.
  absl::Status RegisterSubject(const std::string& subject, const policy::Policy& policy);

  // Gives the registered user's home host, after recording `proposed` if they have none that
  // `oidc` still allows. It is empty if neither is there.
  absl::StatusOr<std::string> SettleHomeHost(uid_t uid, const std::string& proposed,
                                             const v1::OidcSettings& oidc);

  // `name` is "oidc:" and then a user's name or subject.
  absl::StatusOr<uid_t> FindByName(const std::string& name) const;
  absl::StatusOr<uid_t> FindBySubject(const std::string& issuer, const std::string& subject) const;
  std::optional<RemoteUserRow> Find(uid_t uid) const;

 private:
  using Key = std::pair<std::string, std::string>;  // The issuer and the subject.

  uid_t UidFor(const Key& key) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::string LabelFor(uid_t uid, const v1::RemoteUser& user) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Remember(const RemoteUserRow& row);

  RemoteUserRows& rows_;
  const Homes& homes_;
  audit::Log& audit_;
  // Held while writing to the disk, so that known users' calls do not wait for that.
  absl::Mutex write_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable absl::Mutex mutex_;
  std::map<uid_t, RemoteUserRow> users_ ABSL_GUARDED_BY(mutex_);
  std::map<Key, uid_t> by_key_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, uid_t> by_label_ ABSL_GUARDED_BY(mutex_);
  std::map<uid_t, absl::Time> renamed_at_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
