// Maps each of a run's placeholder keys to the real AWS keys that it stands for.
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

// Real keys, and a scanner that detects them in replies.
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
  std::string failure;                   // Why keys are missing or were not renewed, if known.
  bool is_mentioned = false;             // As in AwsIdentity.

  // Fails, with the reason, if this identity cannot sign a request at `now`.
  absl::Status CheckUsable(absl::Time now) const;
};

class Identities {
 public:
  Identities(const OpenRun& open, Keys imds_placeholder);

  // Returns the identity whose placeholder has this id. An unknown id returns the run's first
  // identity with the IMDS placeholder, so the caller must still verify the signature.
  Identity Find(absl::string_view access_key_id) const;

  // `first`, and then the others that can sign at `now`: each profile, and for each account the
  // role that was assumed last.
  std::vector<Identity> Usable(const Identity& first, absl::Time now) const;

  // The source of the identity that Find gives. Empty for an assumed role, which has none.
  std::string SourceOf(absl::string_view access_key_id) const;

  // Does nothing if `renew` is for another source. Keys of another account are not taken, or a run
  // would go on with answers from that account after the user logged in anew.
  void Apply(const Renew& renew);

  // At the limit, this forgets the roles that have expired, or else the one assumed longest ago.
  void AddAssumed(Identity identity, absl::Time now);

 private:
  Keys imds_placeholder_;
  std::vector<Identity> given_;
  std::deque<Identity> assumed_;
};

}  // namespace sandy::gateway
