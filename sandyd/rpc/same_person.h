// Whether two identities are one person, who must not approve their own request.
#pragma once

#include "sandyd/rpc/gate.h"

namespace sandy {

enum class IdentityMatch {
  kDifferent,
  kMaybeSame,  // One is remote, and the other is local and not told apart, or has the same name.
  kSame,       // One account can act as both.
};

// Compares the caller with the user `other`. An error if /etc/subuid cannot be read.
absl::StatusOr<IdentityMatch> CompareIdentities(const AdmittedCall& call, uid_t other);

}  // namespace sandy
