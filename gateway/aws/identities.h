// Whose keys stand behind each placeholder of a run.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "gateway/aws/sigv4.h"
#include "gateway/filters/secret_scanner.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

// Random keys that mean nothing to AWS.
Keys NewPlaceholder();

// Real keys, with the screen for replies to the requests that they signed.
struct RealKeys {
  RealKeys(Keys real, absl::Time expires);

  Keys keys;
  SecretScanner scanner;
  absl::Time expiry;
};

struct Identity {
  std::string profile;  // For an assumed role, that of the identity that assumed it.
  std::string account_id;
  std::string assumed_role_arn;
  Keys placeholder;
  std::shared_ptr<const RealKeys> real;  // Null if there are none.
  std::string failure;                   // Why there are none, or no newer ones, if that is known.

  // Why it cannot sign a request at `now`, if so.
  absl::Status CheckUsable(absl::Time now) const;
};

class Identities {
 public:
  Identities(const OpenRun& open, Keys imds_placeholder);

  // The one whose placeholder has this id. For any other id it is the run's first identity, with
  // the placeholder of the IMDS; so the caller must still verify the signature.
  Identity Find(absl::string_view access_key_id) const;

  // `first`, and then the others that can sign at `now`: each profile, and for each account the
  // role that was assumed last.
  std::vector<Identity> Usable(const Identity& first, absl::Time now) const;

  // The source of the first identity, which is the only one that can be supplied on demand.
  std::string FirstSource() const;

  // Does nothing if `renew` is for another source. Keys of another account are not taken, or a run
  // would go on with answers from that account after the user logged in anew.
  void Apply(const Renew& renew);

  // At the limit, this forgets the roles that have expired, or else the one assumed longest ago.
  void AddAssumed(Identity identity, absl::Time now);

 private:
  Keys imds_placeholder_;
  std::string absence_;
  std::vector<Identity> given_;
  std::deque<Identity> assumed_;
};

}  // namespace sandy::gateway
