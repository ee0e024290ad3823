// What `sandyctl login` and `logout` do. No MCP tool calls these.
#pragma once

#include <string>
#include <vector>

#include "client/oauth/redirect.h"
#include "client/oauth/settings.h"

namespace sandy::oauth {

struct LoginRequest {
  std::string url;  // The MCP server's.
  bool sse = false;
  Settings settings;
  std::string client_id;  // That of `settings`, with its references resolved.
  bool use_device_code = false;
  int input = -1;  // Where the user can paste an address.
  Say say;
  // Asked for each origin that would get the value of one of the user's variables. The manifest and
  // the server choose those origins, and no grant limits them.
  std::function<absl::Status(const Url&)> confirm_recipient;
};

// It holds no secret.
struct LoginSummary {
  std::string provider;  // Its origin.
  std::string scope;     // What was asked for.
  bool renews = false;
};

// Replaces any earlier login with the same URL and settings.
absl::StatusOr<LoginSummary> LogIn(const LoginRequest& request,
                                   const client::Environment& environment);

struct LogoutSummary {
  size_t removed = 0;
  std::vector<std::string> not_revoked;  // Why, for each login whose tokens may still be valid.
};

// Revokes and removes every login for `url`, including those made with other settings.
absl::StatusOr<LogoutSummary> LogOut(const std::string& url,
                                     const client::Environment& environment);

}  // namespace sandy::oauth
