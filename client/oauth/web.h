// Sends OAuth's requests. They leave from the user's own process and not through a gateway, and a
// server chooses where most of them go, so each address is checked first.
#pragma once

#include <cstdint>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "client/common/environment.h"
#include "client/common/http_client.h"
#include "client/oauth/url.h"
#include "lib/base/addresses.h"

namespace sandy::oauth {

// How far inwards requests may go. Each allows all that those before it do, and none allows a
// link-local or other reserved address.
enum class Reach : uint8_t { kPublic, kPrivate, kLoopback, kPlainLoopback };

// Where a server at `url`, with these addresses, may send the client: no further in than itself.
Reach ReachOf(const Url& url, const std::vector<Address>& addresses);

// PERMISSION_DENIED unless `reach` covers `url` at each of these addresses.
absl::Status CheckReach(Reach reach, const Url& url, const std::vector<Address>& addresses);

class Web {
 public:
  Web(Reach reach, const client::Environment& environment);

  // With the reach of `url`, which the user has named.
  static absl::StatusOr<Web> Around(const Url& url, const client::Environment& environment);

  Reach reach() const { return reach_; }

  // For a URL that is only shown to the user.
  absl::Status Check(const Url& url);

  // Sets the request's URL, its limit on size, and its timeout if it has none. A reply with any
  // status is a success, and no redirect is followed.
  absl::StatusOr<client::HttpReply> Send(const Url& url, client::HttpRequest request,
                                         const std::stop_token& stop = {});

 private:
  // Empty if only the proxy can resolve the name.
  absl::StatusOr<std::vector<Address>> AddressesOf(const std::string& host);

  Reach reach_;
  std::string ca_file_;
  bool has_proxy_ = false;
  // Each name is looked up once, so that it cannot change between the check and the connection.
  std::map<std::string, std::vector<Address>> addresses_;
};

}  // namespace sandy::oauth
