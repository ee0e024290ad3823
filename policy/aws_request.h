// All that is known about one request to AWS when it is decided.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace sandy::policy {

struct AwsBucket {
  std::string name;   // For an access point, "accesspoint/NAME".
  std::string owner;  // The account, or empty if none is established.
};

struct AwsRequest {
  std::string Action() const { return service + ":" + operation; }

  // These match in any letter case. The operation is empty if the gateway could not name it.
  std::string service;
  std::string operation;
  std::string requested_role;  // The ARN that sts:AssumeRole asks for.
  std::string signing_role;    // The ARN of the assumed role whose keys would sign it.
  std::string signer_account;  // The account of those keys, if AWS has confirmed it.

  // Whom it could reach.
  std::vector<std::string> accounts;
  std::vector<AwsBucket> buckets;
  bool fetches_url = false;       // AWS would fetch a URL that is in none of `buckets`.
  bool has_unclear_name = false;  // It names something whose owner cannot be told.

  // The accounts of the run's profiles, as far as AWS has confirmed them.
  std::set<std::string> confirmed_accounts;
  std::string unconfirmed_because;

  // Parameters that change what the operation does.
  bool unmasks = false;
  bool decrypts = false;
  bool delivers_result = false;
  bool invokes_function = false;
  bool requester_pays = false;
  bool stops_own_query = false;

  bool ownership_check = false;  // The gateway makes it, and no script sees the reply.
};

}  // namespace sandy::policy
