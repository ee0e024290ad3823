// Establishes with AWS whether the accounts and buckets that a call names are the run's own. The
// gateway only finds these facts. sandyd decides by them: see policy/aws_ownership.h.
#pragma once

#include <string>

#include "gateway/aws/identities.h"
#include "gateway/net/async.h"

namespace sandy::gateway {

class Run;

// Adds `confirmed_accounts`, the buckets' owners and `unconfirmed_because` to a call that `signer`
// would sign. AWS is asked only what is not remembered, and what sandyd says that it needs.
Task<void> EstablishOwnership(Run& run, const Identity& signer, AwsCall& call);

// For a bucket that `signer` has just created or deleted, as ListBuckets can lag behind either.
void NoteBucket(Run& run, const Identity& signer, const std::string& bucket, bool exists);

}  // namespace sandy::gateway
