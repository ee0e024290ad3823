// Establishes with AWS whether the accounts and buckets that a call names are the run's own. The
// gateway only finds these facts. sandyd decides by them: see policy/aws_ownership.h.
#pragma once

#include <string>

#include "gateway/aws/identities.h"
#include "gateway/net/async.h"

namespace sandy::gateway {

class Run;

// Adds `confirmed_accounts`, the buckets' owners and `unconfirmed_because` to a call that `signer`
// would sign. It calls AWS only for facts that are not cached and that sandyd says it needs.
Task<void> EstablishOwnership(Run& run, const Identity& signer, AwsCall& call);

// Sets `signer_account`, or else `unconfirmed_because`. It calls STS only if the account is not
// cached.
Task<void> ConfirmSigner(Run& run, const Identity& signer, AwsCall& call);

// Empty unless it is cached.
std::string ConfirmedAccountOf(Run& run, const Identity& identity);

// Updates the cache after `signer` creates or deletes a bucket, because ListBuckets can lag.
void NoteBucket(Run& run, const Identity& signer, const std::string& bucket, bool exists);

}  // namespace sandy::gateway
