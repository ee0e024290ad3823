#pragma once

#include "policy/live.h"
#include "sandy/v1/policy.pb.h"
#include "sandy/v1/sandy.pb.h"
#include "sandyd/secrets/credential_fetcher.h"

namespace sandy {

// Fetches the operator's AWS credentials that grants name. Thread-safe.
class OperatorAws {
 public:
  using Fetched = Expiring<v1::AwsCredentials>;

  explicit OperatorAws(CredentialFetcher& fetcher) : fetcher_(fetcher) {}

  // A command's answer is shared by all users until it is stale, but the keys of an assumed role
  // are only for `user`. CANCELLED once the user has abandoned the wait. The cause of any other
  // error goes to the log, and not to the user.
  absl::StatusOr<Fetched> Fetch(const v1::OperatorCredentials& source, const CredentialUser& user);

 private:
  absl::StatusOr<Fetched> FetchFromSource(const v1::OperatorCredentials& source,
                                          const CredentialUser& user);
  absl::StatusOr<Fetched> FetchByCommand(const v1::OperatorCredentials& source,
                                         const CredentialUser& user);
  // `stored` is what the source's file or command gave, if it has one.
  absl::StatusOr<Fetched> FetchFromAws(const v1::OperatorCredentials& source,
                                       const v1::AwsCredentials& stored,
                                       const CredentialUser& user);

  CredentialFetcher& fetcher_;
  ExpiringCache<v1::AwsCredentials> command_answers_;
};

}  // namespace sandy
