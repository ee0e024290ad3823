// What a manifest says about a server's OAuth, and where the login for it is kept.
#pragma once

#include <string>
#include <vector>

#include "client/common/environment.h"

namespace sandy::oauth {

// Any field may be empty. None holds a secret.
struct Settings {
  std::string client_id;        // It may hold a "${NAME}". Without it, Sandy registers a client.
  std::string secret_variable;  // The user's variable that holds the client's secret.
  std::string token_url;        // Chooses the client-credentials grant.
  std::string redirect_uri;
  std::vector<std::string> scopes;
};

// It depends only on HOME, because MCP hosts pass few variables on to sandy-mcp.
std::string LoginsFolder(const client::Environment& environment);

// The name under which a login is kept. It differs for another URL or other settings, so an edit of
// the manifest cannot send a login's tokens anywhere else.
std::string LoginName(const std::string& url, const Settings& settings);

// How the names of all logins for this URL start.
std::string LoginNamePrefix(const std::string& url);

}  // namespace sandy::oauth
