// The user's logins, one private file for each.
#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include "client/common/environment.h"
#include "client/oauth/web.h"
#include "lib/base/fd.h"

namespace sandy::oauth {

// It has all that a renewal needs, so only `sandyctl login` ever follows what a manifest or a
// server's metadata says.
struct Login {
  std::string id;  // Random, and no secret. It lasts through every renewal.
  Reach reach = Reach::kPublic;
  std::string issuer;  // Empty for the client-credentials grant, which has no user.
  std::string token_endpoint;
  std::string revocation_endpoint;
  std::string resource;
  std::string scope;

  std::string client_id;
  std::string auth_method;      // "none", "client_secret_basic" or "client_secret_post".
  std::string client_secret;    // Only if a registration gave it.
  std::string secret_variable;  // Or the variable that holds the user's own, which is not stored.

  std::string access_token;  // Empty once the provider has ended the login.
  std::string refresh_token;
  int64_t renew_at_ms = 0;  // This and the next are zero if the provider gave no lifetime.
  int64_t expires_at_ms = 0;

  bool HasUser() const { return !issuer.empty(); }
  bool CanRenew() const { return !HasUser() || !refresh_token.empty(); }
};

// Each `name` is one that LoginName gave.
class Store {
 public:
  explicit Store(const client::Environment& environment);

  // NOT_FOUND if there is none.
  absl::StatusOr<Login> Load(const std::string& name) const;
  absl::StatusOr<std::vector<std::string>> NamesFor(const std::string& url) const;

  // Keeps other processes and threads from changing the login until the result is closed. A
  // refresh token may work only once, and a second use can make the provider end the login.
  absl::StatusOr<UniqueFd> Lock(const std::string& name, const std::stop_token& stop = {}) const;

  // Hold the lock for these two.
  absl::Status Save(const std::string& name, const Login& login) const;
  absl::Status Remove(const std::string& name) const;

 private:
  std::string PathOf(const std::string& name) const;
  absl::Status MakeFolder() const;

  std::string folder_;
};

}  // namespace sandy::oauth
